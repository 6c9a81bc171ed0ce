//! Two sets of results, with no history to learn from.
