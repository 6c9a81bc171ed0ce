//! AMD GPUs as `amd-smi` or `rocm-smi` shows them. Without either tool there are none.

use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use itertools::Itertools;
use serde_json::Value;

use super::claim::wait_until;

const MIB: f64 = 1024.0 * 1024.0;
const GIB: f64 = 1024.0 * MIB;
/// How long a job that has just ended gets to give its memory back, before GPUs count as busy.
const SETTLING: Duration = Duration::from_secs(3);
const RELEASE: Duration = Duration::from_secs(60);
/// An idle GPU's use of memory wanders by less than this.
const SLACK: f64 = 512.0 * MIB;

#[derive(Debug, Default, PartialEq)]
pub struct Inventory {
    pub name: Option<String>,
    pub count: usize,
    pub rocm: Option<String>,
}

#[derive(Debug, PartialEq)]
struct Usage {
    index: usize,
    used_bytes: f64,
    total_bytes: Option<f64>,
    active_pct: Option<f64>,
}

/// GPUs that were found idle. Dropping it waits until their memory is free again.
pub struct Lease(Vec<Usage>);

pub fn inventory() -> &'static Inventory {
    static INVENTORY: LazyLock<Inventory> = LazyLock::new(|| {
        let mut names = amd_smi("static --asic", |_, gpu| text(&gpu["asic"]["market_name"]));
        if names.is_empty() {
            names = rocm_smi("--showproductname", |_, card| {
                text(&card["Card Series"]).or(text(&card["Card series"]))
            });
        }
        let installed = std::fs::read_to_string("/opt/rocm/.info/version").ok();
        let rocm = ask("amd-smi", "version").and_then(|version| text(&version[0]["rocm_version"]));
        // An integrated GPU may be listed first; the cards that there are most of do the work.
        let most = names.iter().counts().into_iter().max_by_key(|&(name, count)| (count, name));
        Inventory {
            name: most.map(|(name, _)| name.clone()),
            count: most.map_or(0, |(_, count)| count),
            rocm: rocm.or(installed.map(|version| version.trim().to_owned())),
        }
    });
    &INVENTORY
}

impl Lease {
    /// `visible` has the values of `ROCR_VISIBLE_DEVICES` and its like, in the order they apply.
    pub async fn take(visible: impl Iterator<Item = &String>) -> Result<Self> {
        let chosen = chosen(visible);
        let start = Instant::now();
        loop {
            let mut gpus = usage();
            gpus.retain(|gpu| chosen.as_ref().is_none_or(|chosen| chosen.contains(&gpu.index)));
            let busy = gpus.iter().filter_map(Usage::occupation).join(", ");
            if busy.is_empty() {
                return Ok(Self(gpus));
            }
            if start.elapsed() > SETTLING {
                bail!(
                    "the GPUs are already busy ({busy}), so nothing was measured; free them, choose \
                     others with HIP_VISIBLE_DEVICES (by HIP's numbers, as `amd-smi list -e` shows them), or \
                     set `engine.shared_gpu: true`"
                );
            }
            tokio::time::sleep(SETTLING / 10).await;
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let is_held = |now: &Usage| {
            self.0
                .iter()
                .any(|idle| idle.index == now.index && now.used_bytes > idle.used_bytes + SLACK)
        };
        wait_until(RELEASE, || self.0.is_empty() || !usage().iter().any(is_held));
    }
}

impl Usage {
    /// A desktop alone can hold a gigabyte or two, and an idle accelerator some hundred megabytes.
    fn occupation(&self) -> Option<String> {
        let idle = self.total_bytes.map_or(4.0 * GIB, |total| (total / 5.0).clamp(GIB, 4.0 * GIB));
        if self.used_bytes > idle {
            return Some(format!("GPU {} has {:.1} GiB in use", self.index, self.used_bytes / GIB));
        }
        let active = self.active_pct.filter(|active| *active >= 50.0)?;
        Some(format!("GPU {} is {active:.0}% active", self.index))
    }
}

/// The tools' numbers for the visible GPUs. `None` where all are, or it cannot be told which.
///
/// The tools have an order of their own, while HIP counts in that of the driver's node ids.
fn chosen<'a>(visible: impl Iterator<Item = &'a String>) -> Option<Vec<usize>> {
    let mut lists = visible.peekable();
    lists.peek()?;
    let mut nodes = amd_smi("list", |index, gpu| Some((number(&gpu["node_id"]), index)));
    if nodes.is_empty() {
        nodes =
            rocm_smi("--showproductname", |index, card| Some((number(&card["Node ID"]), index)));
    }
    let nodes: Option<Vec<_>> =
        nodes.into_iter().map(|(node, index)| Some((node? as u64, index))).collect();
    let all = nodes?.into_iter().sorted().map(|(_, index)| index).collect_vec();
    lists.try_fold(all, |gpus, list| {
        list.split(',').map(|at| gpus.get(at.trim().parse::<usize>().ok()?).copied()).collect()
    })
}

fn usage() -> Vec<Usage> {
    let gpus = amd_smi("metric --mem-usage --usage", |index, gpu| {
        Some(Usage {
            index,
            used_bytes: number(&gpu["mem_usage"]["used_vram"])? * MIB,
            total_bytes: number(&gpu["mem_usage"]["total_vram"]).map(|total| total * MIB),
            active_pct: number(&gpu["usage"]["gfx_activity"]),
        })
    });
    if !gpus.is_empty() {
        return gpus;
    }
    rocm_smi("--showmeminfo vram --showuse", |index, card| {
        Some(Usage {
            index,
            used_bytes: number(&card["VRAM Total Used Memory (B)"])?,
            total_bytes: number(&card["VRAM Total Memory (B)"]),
            active_pct: number(&card["GPU use (%)"]),
        })
    })
}

fn amd_smi<T>(query: &str, read: impl Fn(usize, &Value) -> Option<T>) -> Vec<T> {
    let answer = ask("amd-smi", query).unwrap_or_default();
    // ROCm 7 wraps the list that ROCm 6 prints bare.
    let gpus = answer.get("gpu_data").unwrap_or(&answer).as_array().into_iter().flatten();
    gpus.filter_map(|gpu| read(number(&gpu["gpu"])? as usize, gpu)).collect()
}

fn rocm_smi<T>(query: &str, read: impl Fn(usize, &Value) -> Option<T>) -> Vec<T> {
    let answer = ask("rocm-smi", query).unwrap_or_default();
    let cards = answer.as_object().into_iter().flatten();
    cards.filter_map(|(key, card)| read(key.strip_prefix("card")?.parse().ok()?, card)).collect()
}

fn ask(tool: &str, query: &str) -> Option<Value> {
    let tool = super::host::find_program(tool)?;
    // Both tools can hang on a wedged driver, and both may print warnings before their JSON.
    let mut command = Command::new("timeout");
    let output = command
        .args(["-s", "KILL", "30"])
        .arg(tool)
        .args(query.split(' '))
        .arg("--json")
        .output()
        .ok()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let json = printed.lines().skip_while(|line| !line.starts_with(['[', '{'])).join("\n");
    serde_json::Deserializer::from_str(&json).into_iter().next()?.ok()
}

/// Written bare, as a string, or as `{"value", "unit"}`.
fn number(value: &Value) -> Option<f64> {
    let value = value.get("value").unwrap_or(value);
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !["", "N/A"].contains(text)).map(str::to_owned)
}
