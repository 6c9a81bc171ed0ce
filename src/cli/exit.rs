//! Exit codes.

use super::output::note;
use crate::model::Failure;
use crate::stats::{JudgedRun, Verdict};

pub const HELP: &str = "Exit codes:
  0  nothing wrong
  1  a regression
  2  bad usage or input
  3  something could not be measured or delivered";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Fine = 0,
    Regression = 1,
    BadInput = 2,
    Undelivered = 3,
}

impl Exit {
    /// A regression wins over a failure, and a run with no config at all is never fine.
    pub fn of_run(run: &JudgedRun) -> Self {
        if run.count(Verdict::Regressed) > 0 {
            Self::Regression
        } else if run.configs.is_empty()
            || run.count(Verdict::Failed) + run.count(Verdict::Missing) > 0
        {
            Self::Undelivered
        } else {
            Self::Fine
        }
    }

    /// A regression wins over trouble in delivering it, which is then only told.
    pub fn unless(self, delivered: anyhow::Result<()>) -> anyhow::Result<Self> {
        match delivered {
            Err(error) if self == Self::Regression => note(format_args!("error: {error:#}")),
            delivered => delivered?,
        }
        Ok(self)
    }

    /// An error blames the input, unless a [`Failure`] is its cause or context.
    pub fn of_error(error: &anyhow::Error) -> Self {
        if error.is::<Failure>() { Self::Undelivered } else { Self::BadInput }
    }
}
