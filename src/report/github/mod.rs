//! The text of issues and pull-request comments.
