//! The words that every other module speaks. No I/O.

mod by_metric;
mod config;
mod digest;
mod facts;
mod filter;
mod gate;
mod kernels;
mod ledger;
mod metric;
mod policy;
mod run;
mod serving;

pub use by_metric::{ByMetric, Metrics};
pub use config::{Config, Value, dimension};
pub use digest::digest;
pub use facts::Facts;
pub use filter::Filter;
pub use gate::{Gate, GateGroup};
pub use kernels::{Activity, Kernel, KernelTable};
pub use ledger::{Decision, Entry, Event, IncidentKind, IssueRecord};
pub use metric::{Better, Metric, Role};
pub use policy::{Policy, Sensitivity};
pub use run::{
    ConfigResult, Failure, KeptProfile, Measurement, Origin, Outcome, Profile, Run, RunInfo, Setup,
    Spread, UNKNOWN_COMMIT, fact, is_same_commit, short_commit,
};
pub use serving::Serving;
