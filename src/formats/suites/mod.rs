//! Other tools' suites.
