//! Plans, baselines and replays as tables.
