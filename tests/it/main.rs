//! Drives the real binary against a scripted engine and a fake GitHub.
//!
//! Tests marked `#[ignore]` need the bundled engine, Podman or another tool; `.ci/run` runs them.

mod bench;
mod dashboard;
mod engines;
mod experiments;
mod formats;
mod github;
mod layers;
mod profiles;
mod runs;
mod support;
mod verdicts;
