//! What `compare` prints.
