//! What `ab` and `bisect` print.
