//! A variant made ready to measure, whatever its engine and workload.

use std::path::Path;

use crate::model::{Facts, Failure, Measurement, Profile};
use crate::suite::{Point, Variant};

/// A variant whose engine and model are installed.
pub struct Subject {}

/// A started engine. Dropping it ends the engine too, though less gently than `stop`.
pub struct Session {}

/// A name for this machine's hardware.
pub fn default_testbed() -> String {
    todo!()
}

impl Subject {
    /// Logs and traces go under `out`.
    pub async fn prepare(_variant: &Variant, _out: &Path) -> Result<Self, Failure> {
        todo!()
    }

    /// Image, versions, hardware and arguments, with secrets taken out.
    pub fn environment(&self) -> Facts {
        todo!()
    }

    pub async fn start(&self) -> Result<Session, Failure> {
        todo!()
    }

    /// A short profiled pass on an engine start of its own. `None` where the engine has no profiler.
    pub async fn profile(&self, _point: &Point) -> Result<Option<Profile>, Failure> {
        todo!()
    }
}

impl Session {
    /// After a failure the engine is not to be trusted: stop it, and start another.
    pub async fn measure(&mut self, _point: &Point) -> Result<Measurement, Failure> {
        todo!()
    }

    pub async fn stop(self) {
        todo!()
    }
}
