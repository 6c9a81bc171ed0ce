//! The judge, on seeded simulations.

mod baselines;
mod decisions;
mod detection;
mod gates;
mod incidents;
mod lab;
mod short_history;
