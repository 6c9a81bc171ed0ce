//! Sequential experiments: when an A/B has its answer, and where a bisection looks next.
