//! Recipes, installation, and the life of an engine's process or container.
