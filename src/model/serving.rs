//! The load that one serving config puts on an engine.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Facts, fact};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Serving {
    pub isl: u32,
    pub osl: u32,
    pub concurrency: u32,
    /// Each length is uniform between this share of its nominal value and all of it.
    pub range_ratio: f64,
    pub num_prompts: u32,
    pub warmups: u32,
    pub chat_template: bool,
}

impl Serving {
    /// With the settings of ATOM's nightly, so that its history carries over.
    pub fn new(isl: u32, osl: u32, concurrency: u32) -> Self {
        Self {
            isl,
            osl,
            concurrency,
            range_ratio: 0.8,
            num_prompts: concurrency.saturating_mul(10),
            warmups: concurrency.saturating_mul(2),
            chat_template: false,
        }
    }

    /// Refuses a load that could not be run as asked.
    pub fn checked(self) -> Result<Self> {
        let Self { concurrency, num_prompts, range_ratio, .. } = self;
        for (name, value, least, most) in [
            ("the input length", self.isl, 1, 1 << 24),
            ("the output length", self.osl, 1, 1 << 24),
            ("concurrency", concurrency, 1, 1 << 16),
            ("the number of prompts", num_prompts, 1, 10_000_000),
            ("the number of warm-ups", self.warmups, 0, 10_000_000),
        ] {
            ensure!(
                (least..=most).contains(&value),
                "{name} is {value}; it must be from {least} to {most}"
            );
        }
        ensure!(
            num_prompts >= concurrency,
            "{num_prompts} prompts cannot reach concurrency {concurrency}; give at least as many"
        );
        ensure!(
            range_ratio > 0.0 && range_ratio <= 1.0,
            "the range ratio is {range_ratio}; it must be above 0 and at most 1"
        );
        Ok(self)
    }

    /// The settings that results must share to be comparable.
    pub fn method(&self) -> Facts {
        Facts::from([
            (fact::CLIENT.into(), "perfhound".into()),
            (fact::RANGE_RATIO.into(), self.range_ratio.to_string()),
            (fact::NUM_PROMPTS.into(), self.num_prompts.to_string()),
            (fact::CHAT_TEMPLATE.into(), self.chat_template.to_string()),
        ])
    }
}
