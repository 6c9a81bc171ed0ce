//! A stand-in engine of known timing.

fn main() {}
