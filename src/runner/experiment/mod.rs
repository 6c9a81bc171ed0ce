//! Measuring revisions against each other: A/B and bisection.
