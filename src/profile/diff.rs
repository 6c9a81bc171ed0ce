//! The difference between two kernel tables, and what explains it.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::operation;
use crate::model::{Activity, KernelTable};

/// Growth under this share of the base is taken for noise. Two traces of unchanged work on one GPU
/// differ by up to 1%.
const SMALLEST_GROWTH: f64 = 0.02;

/// Whether two traces cover the same amount of work.
#[derive(Clone, Copy, Debug)]
pub enum Length {
    /// They do, so more calls are a finding.
    Same,
    /// It is to be told from how often the operations that they share were called.
    Estimate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// The GPU spent longer in kernels.
    Kernels,
    /// It waited longer between them.
    Idle,
    None,
}

/// The head's figures are scaled to the base's length.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    pub cause: Cause,
    /// How much work the head covers, for each unit of the base's.
    pub length_ratio: f64,
    pub total: Growth,
    /// Present where both sides have a timeline.
    pub activity: Option<Activities>,
    /// Kernels grouped by [`operation`], largest growth first.
    pub operations: Vec<Growth>,
    /// Largest growth first.
    pub kernels: Vec<Growth>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Activities {
    pub base: Activity,
    pub head: Activity,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Growth {
    pub name: String,
    pub base_us: f64,
    pub head_us: f64,
    pub base_calls: f64,
    pub head_calls: f64,
}

impl Diff {
    pub fn of(base: &KernelTable, head: &KernelTable, length: Length) -> Self {
        let length_ratio = match length {
            Length::Same => 1.0,
            Length::Estimate => length_ratio(&grouped(base, head, 1.0, operation)),
        };
        let total = grouped(base, head, length_ratio, |_| "all kernels".into());
        let total = total.into_iter().next().unwrap_or_default();
        let activity = base.activity.zip(head.activity).map(|(base, head)| Activities {
            base,
            head: Activity {
                span_us: head.span_us / length_ratio,
                busy_us: head.busy_us / length_ratio,
                launches: head.launches / length_ratio,
            },
        });
        Self {
            cause: cause(&total, activity),
            length_ratio,
            total,
            activity,
            operations: grouped(base, head, length_ratio, operation),
            kernels: grouped(base, head, length_ratio, str::to_owned),
        }
    }
}

impl Growth {
    pub fn added_us(&self) -> f64 {
        self.head_us - self.base_us
    }
}

impl Activities {
    pub fn added_idle_us(&self) -> f64 {
        (self.head.span_us - self.head.busy_us) - (self.base.span_us - self.base.busy_us)
    }
}

fn grouped(
    base: &KernelTable,
    head: &KernelTable,
    length_ratio: f64,
    group: impl Fn(&str) -> String,
) -> Vec<Growth> {
    let mut rows = BTreeMap::<String, Growth>::new();
    for kernel in &base.kernels {
        let row = rows.entry(group(&kernel.name)).or_default();
        row.base_us += kernel.total_us;
        row.base_calls += kernel.calls;
    }
    for kernel in &head.kernels {
        let row = rows.entry(group(&kernel.name)).or_default();
        row.head_us += kernel.total_us / length_ratio;
        row.head_calls += kernel.calls / length_ratio;
    }
    rows.into_iter()
        .map(|(name, row)| Growth { name, ..row })
        .sorted_by(|a, b| b.added_us().total_cmp(&a.added_us()))
        .collect()
}

/// The weighted median of the ratios of calls, where three quarters agree on which trace is longer.
/// Weights grow slowly with calls, so that neither a crowd of start-up kernels nor one that is now
/// called more often decides.
fn length_ratio(operations: &[Growth]) -> f64 {
    let votes = operations
        .iter()
        .filter(|row| row.base_calls > 0.0 && row.head_calls > 0.0)
        .map(|row| (row.head_calls / row.base_calls, row.base_calls.min(row.head_calls).ln_1p()))
        .sorted_by(|a, b| a.0.total_cmp(&b.0))
        .collect_vec();
    let quantile = |share: f64| {
        let mut left = share * votes.iter().map(|(_, weight)| weight).sum::<f64>();
        let vote = votes.iter().find(|(_, weight)| {
            left -= weight;
            left <= 0.0
        });
        vote.map_or(1.0, |(ratio, _)| *ratio)
    };
    if (quantile(0.25)..=quantile(0.75)).contains(&1.0) { 1.0 } else { quantile(0.5) }
}

fn cause(total: &Growth, activity: Option<Activities>) -> Cause {
    let notable = |added: f64, base: f64| if added > SMALLEST_GROWTH * base { added } else { 0.0 };
    let (kernels, idle) = match activity {
        None => (notable(total.added_us(), total.base_us), 0.0),
        // Under a host that sets the pace, faster kernels leave more idle time and cost nothing.
        Some(both @ Activities { base, head }) => (
            notable(head.busy_us - base.busy_us, base.busy_us),
            notable(both.added_idle_us().min(head.span_us - base.span_us), base.span_us),
        ),
    };
    if idle > kernels {
        Cause::Idle
    } else if kernels > 0.0 {
        Cause::Kernels
    } else {
        Cause::None
    }
}
