//! Other tools' results and history.
