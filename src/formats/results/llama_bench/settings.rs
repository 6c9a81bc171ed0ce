//! llama-bench's settings, under the names that its outputs give them.

use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::formats::results::delimited::column_name;
use crate::formats::results::number::as_whole;
use crate::formats::results::{Batch, pattern};
use crate::model::{Config, Value, dimension};

pub struct Setting {
    pub dimension: &'static str,
    /// In JSON, CSV and SQL.
    pub field: &'static str,
    /// In Markdown and in before-and-after tables, as [`column_name`] spells them.
    headings: &'static [&'static str],
    /// More than one where it changed between builds, and none where it depends on the machine.
    defaults: &'static [&'static str],
}

const fn setting(
    dimension: &'static str,
    field: &'static str,
    headings: &'static [&'static str],
    defaults: &'static [&'static str],
) -> Setting {
    Setting { dimension, field, headings, defaults }
}

pub const SETTINGS: &[Setting] = &[
    setting(dimension::MODEL, "model_type", &[], &[]),
    setting(dimension::BACKEND, "backends", &[], &[]),
    setting("fa", "flash_attn", &["flashattention"], &["0", "auto"]),
    setting("ubatch", "n_ubatch", &["microbatch_size"], &["512"]),
    setting("device", "devices", &["dev"], &["auto"]),
    setting("threads", "n_threads", &[], &[]),
    setting("batch", "n_batch", &["batch_size"], &["2048"]),
    setting("ngl", "n_gpu_layers", &["gpu_layers"], &["all"]),
    setting("n_cpu_moe", "n_cpu_moe", &[], &["0"]),
    setting("type_k", "type_k", &["k_type"], &["f16"]),
    setting("type_v", "type_v", &["v_type"], &["f16"]),
    setting("cpu_mask", "cpu_mask", &[], &["0x0"]),
    setting("cpu_strict", "cpu_strict", &[], &["0"]),
    setting("poll", "poll", &[], &["50"]),
    setting("main_gpu", "main_gpu", &[], &["0"]),
    setting("sm", "split_mode", &[], &["layer"]),
    setting("nkvo", "no_kv_offload", &[], &["0"]),
    setting("ts", "tensor_split", &[], &["0"]),
    setting("ot", "tensor_buft_overrides", &[], &["none"]),
    setting("mmap", "use_mmap", &[], &["1"]),
    setting("dio", "use_direct_io", &[], &["0"]),
    setting("lm", "load_mode", &[], &[]),
    setting("lazy_mode", "lazy_mode", &[], &[]),
    setting("embd", "embeddings", &[], &["0"]),
    setting("nopo", "no_op_offload", &[], &["0"]),
    setting("noh", "no_host", &[], &["0"]),
    setting("rpk", "repack", &[], &[]),
    setting("fitt", "fit_target", &[], &["0"]),
    setting("fitc", "fit_min_ctx", &[], &["0"]),
];

/// `compare` shows these even at their defaults, as people sweep them. The others are dimensions
/// only away from theirs, so that a config keeps its history when llama-bench gains a field.
const ALWAYS_KEPT: [&str; 3] = ["fa", "ubatch", "device"];

/// The name of the dimension that a column or a field stands for.
pub fn name(heading: &str) -> String {
    let name = column_name(heading);
    let is_named = |it: &&Setting| it.field == name || it.headings.contains(&name.as_str());
    SETTINGS.iter().find(is_named).map_or(name, |setting| setting.dimension.to_owned())
}

/// The dimension that a cell makes, if any.
pub fn dimension(heading: &str, text: &str) -> Option<(String, Value)> {
    let name = name(heading);
    let setting = SETTINGS.iter().find(|setting| setting.dimension == name);
    // A spreadsheet may have made `2,048` or `2048.0` of it.
    let count = as_whole(text).map(|count| count.to_string());
    let spelling = count.as_deref().unwrap_or(text);
    let text = match (name.as_str(), spelling.to_lowercase().as_str()) {
        (_, "") => return None,
        (dimension::MODEL, _) => return Some((name, text.into())),
        (_, "true" | "yes" | "on") => "1",
        (_, "false" | "no" | "off") => "0",
        ("fa", "-1") => "auto",
        ("ngl", layers) if layers.parse().is_ok_and(|it: i64| !(0..99).contains(&it)) => "all",
        _ => spelling,
    };
    let is_default = setting.is_some_and(|setting| setting.defaults.contains(&text));
    (!is_default || ALWAYS_KEPT.contains(&name.as_str())).then(|| (name, Value::parse(text)))
}

pub fn engine() -> (String, Value) {
    (dimension::ENGINE.into(), "llama.cpp".into())
}

/// A test's name, as in `pp512`, `pp 512`, `pp512+tg128 @ d1024` or `tg128@d4096`.
pub const TEST_NAME: &str = r"(?i:(?:pp|tg) ?\d+(?: ?\+ ?tg ?\d+)?(?: ?@ ?d\d+)?)";

/// The test and depth in a name.
pub fn test(name: &str) -> Result<[(String, Value); 2]> {
    let plain = name.replace(' ', "").to_lowercase();
    let found = pattern!(r"^((?:pp|tg)\d+(?:\+tg\d+)?)(?:@d(\d+))?$").captures(&plain);
    let found = found.with_context(|| format!("`{name}` is not a test such as pp512"))?;
    let depth = found.get(2).map_or("0", |depth| depth.as_str());
    Ok([(dimension::TEST.into(), found[1].into()), (dimension::DEPTH.into(), Value::parse(depth))])
}

/// Tables show a setting only where it is not the default. So that rows line up, a setting that
/// some of `configs` state is given to the others, at its default.
pub fn state_defaults(configs: Vec<&mut Config>) {
    let configs = configs.into_iter().filter(|it| it.get(dimension::TEST).is_some()).collect_vec();
    let defaults = SETTINGS.iter().filter_map(|setting| {
        let stated =
            configs.iter().filter_map(|it| it.get(setting.dimension)).unique().collect_vec();
        let mut defaults = setting.defaults.iter().map(|text| Value::parse(text));
        let default = defaults.clone().find(|it| stated.contains(&it)).or(defaults.next())?;
        (!stated.is_empty()).then_some((setting.dimension, default))
    });
    let defaults = defaults.collect_vec();
    for config in configs {
        if defaults.iter().any(|(name, _)| config.get(name).is_none()) {
            let own = config.dimensions().map(|(name, value)| (name, value.clone()));
            *config = Config::new(defaults.iter().cloned().chain(own));
        }
    }
}

/// For a store, where a test is one config in every output: what only JSON would have shown
/// becomes a label, under the name of its field.
pub fn drop_unshown(batch: &mut Batch) {
    for result in batch.results.iter_mut().filter(|it| it.config.get(dimension::TEST).is_some()) {
        let backend = result.config.text(dimension::BACKEND).unwrap_or_default();
        let is_on_cpu = pattern!("(?i)CPU|BLAS|ZenDNN").is_match(backend);
        for setting in SETTINGS {
            let Some(value) = result.config.get(setting.dimension) else { continue };
            let value = value.to_string();
            let is_shown = match setting.dimension {
                dimension::MODEL | dimension::BACKEND => true,
                "threads" => is_on_cpu,
                _ => !setting.defaults.is_empty() && !setting.defaults.contains(&value.as_str()),
            };
            if !is_shown {
                result.config = result.config.select(|name| name != setting.dimension);
                Arc::make_mut(&mut result.setup).environment.insert(setting.field.into(), value);
                if !batch.labels.iter().any(|label| label == setting.field) {
                    batch.labels.push(setting.field.into());
                }
            }
        }
    }
}
