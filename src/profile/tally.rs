//! Adds up kernels by name.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::operation;
use super::timeline::Timeline;
use crate::model::{Activity, Kernel, KernelTable};

/// A real trace has some hundreds of names, of up to a few KiB each.
const MOST_NAMES: usize = 100_000;
const MOST_NAME_BYTES: usize = 32 << 20;
const MOST_GPUS: usize = 128;
/// Three centuries. Sums of times and counts below it stay finite.
const MOST_MICROSECONDS: f64 = 1e16;
/// How many operations a stored table keeps apart.
const KEPT: usize = 100;

#[derive(Default)]
pub struct Tally {
    /// Calls and microseconds.
    totals: HashMap<String, (f64, f64)>,
    name_bytes: usize,
    gpus: BTreeMap<String, Timeline>,
}

impl Tally {
    pub fn add(&mut self, name: &str, calls: f64, total_us: f64) -> Result<()> {
        ensure!(
            [calls, total_us].iter().all(|figure| (0.0..MOST_MICROSECONDS).contains(figure)),
            "the kernel `{name:.80}` cannot have taken {total_us} µs in {calls} call(s)"
        );
        if let Some(total) = self.totals.get_mut(name) {
            *total = (total.0 + calls, total.1 + total_us);
            return Ok(());
        }
        self.name_bytes += name.len();
        ensure!(
            self.totals.len() < MOST_NAMES && self.name_bytes <= MOST_NAME_BYTES,
            "its kernel names are over the limit of {MOST_NAMES} names or 32 MiB"
        );
        self.totals.insert(name.to_owned(), (calls, total_us));
        Ok(())
    }

    /// One call whose place in time is known.
    pub fn launch(&mut self, name: &str, gpu: &str, start_us: f64, length_us: f64) -> Result<()> {
        self.add(name, 1.0, length_us)?;
        ensure!(start_us.abs() < MOST_MICROSECONDS, "`{name:.80}` cannot start at {start_us} µs");
        if !self.gpus.contains_key(gpu) {
            ensure!(self.gpus.len() < MOST_GPUS, "it is over the limit of {MOST_GPUS} GPUs a file");
            self.gpus.insert(gpu.to_owned(), Timeline::default());
        }
        self.gpus.get_mut(gpu).expect("it was just added").add(start_us, length_us);
        Ok(())
    }

    pub fn finish(self) -> KernelTable {
        let kernels = self.totals.into_iter();
        KernelTable {
            kernels: merged(kernels.map(|(name, (calls, total_us))| Kernel {
                name,
                calls,
                total_us,
            })),
            activity: self.gpus.into_values().map(Timeline::activity).reduce(both),
        }
    }
}

/// The tables of several ranks as one.
pub fn sum(tables: impl IntoIterator<Item = KernelTable>) -> KernelTable {
    tables.into_iter().fold(KernelTable::default(), |sum, table| KernelTable {
        kernels: merged(sum.kernels.into_iter().chain(table.kernels)),
        activity: sum.activity.into_iter().chain(table.activity).reduce(both),
    })
}

/// A table of a few KiB with the same totals: one row for each operation, and the smallest as one.
pub fn trimmed(table: KernelTable) -> KernelTable {
    let renamed = |name, kernel| Kernel { name, ..kernel };
    let kernels = table.kernels.into_iter().map(|kernel| renamed(operation(&kernel.name), kernel));
    let kept = merged(kernels).into_iter().enumerate().map(|(rank, kernel)| {
        if rank < KEPT { kernel } else { renamed("all smaller kernels".into(), kernel) }
    });
    KernelTable { kernels: merged(kept), ..table }
}

/// One row for each name, largest first.
fn merged(kernels: impl Iterator<Item = Kernel>) -> Vec<Kernel> {
    kernels
        .sorted_by(|a, b| a.name.cmp(&b.name))
        .coalesce(|a, b| match a.name == b.name {
            true => Ok(Kernel { calls: a.calls + b.calls, total_us: a.total_us + b.total_us, ..a }),
            false => Err((a, b)),
        })
        .sorted_by(|a, b| b.total_us.total_cmp(&a.total_us))
        .collect()
}

fn both(a: Activity, b: Activity) -> Activity {
    Activity {
        span_us: a.span_us + b.span_us,
        busy_us: a.busy_us + b.busy_us,
        launches: a.launches + b.launches,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trimmed_table_is_small_and_keeps_its_totals() {
        let mut tally = Tally::default();
        for (op, size) in (0..300).cartesian_product([64, 128]) {
            let name = format!("void ns::op{op}<{size}>({})", "float*, ".repeat(200));
            tally.add(&name, 2.0, f64::from(op)).unwrap();
        }
        let table = trimmed(tally.finish());
        assert!(serde_json::to_string(&table).unwrap().len() < 8 << 10);
        assert_eq!(table.kernels.iter().map(|kernel| kernel.total_us).sum::<f64>(), 299.0 * 300.0);
        assert_eq!(table.kernels[1], Kernel { name: "op299".into(), calls: 4.0, total_us: 598.0 });
    }
}
