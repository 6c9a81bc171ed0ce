//! Builds the checkouts that a suite names, where they stand.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Subject;
use crate::model::Failure;
use crate::suite::{EngineSpec, Variant};

/// What each checkout was last built with, and how that went.
#[derive(Default)]
pub struct Checkouts(HashMap<PathBuf, (String, Result<(), Failure>)>);

impl Checkouts {
    /// Call it before every start, as variants that share a checkout may each build it their own way.
    pub async fn build(&mut self, variant: &Variant, out: &Path) -> Result<(), Failure> {
        let engine = &variant.engine;
        let (Some(checkout), Some(_), None) = (&engine.checkout, &engine.build, &engine.url) else {
            return Ok(());
        };
        let inputs = build_inputs(engine);
        if self.0.get(checkout).is_none_or(|(last, _)| *last != inputs) {
            self.0.insert(checkout.clone(), (inputs, Subject::build(variant, out).await));
        }
        self.0[checkout].1.clone()
    }
}

/// All that a build depends on, apart from its source.
pub fn build_inputs(engine: &EngineSpec) -> String {
    format!("{:?}", (&engine.build, &engine.image, &engine.env))
}
