//! Which client, engine and model a serving result is of.

use crate::formats::results::fields::Fields;
use crate::formats::results::pattern;
use crate::model::{Value, dimension};

/// The name of a file of ATOM's CI: `<prefix>-<isl>-<osl>-<concurrency>-<ratio>.json`.
pub struct CiName {
    prefix: String,
    sizes: [u32; 3],
    pub range_ratio: f64,
}

impl CiName {
    pub fn of(file_name: &str) -> Option<Self> {
        let name = pattern!(r"^(.+)-([1-9]\d*)-([1-9]\d*)-([1-9]\d*)-(1|1\.0|0|0\.\d+)\.json$");
        let (_, [prefix, isl, osl, concurrency, ratio]) = name.captures(file_name)?.extract();
        Some(Self {
            prefix: prefix.to_owned(),
            sizes: [isl.parse().ok()?, osl.parse().ok()?, concurrency.parse().ok()?],
            range_ratio: ratio.parse().ok()?,
        })
    }

    pub fn dimensions(&self) -> impl Iterator<Item = (&'static str, Value)> + use<> {
        [dimension::ISL, dimension::OSL, dimension::CONCURRENCY]
            .into_iter()
            .zip(self.sizes.map(Value::from))
    }

    /// Variants share a model's path, so only the prefix tells them apart.
    fn variant_of(&self, model: &str) -> String {
        match self.prefix.to_lowercase().strip_prefix(&model.to_lowercase()) {
            Some("") => model.to_owned(),
            Some(suffix) if suffix.starts_with('-') => {
                format!("{model}{}", suffix.replace('-', " ").to_uppercase())
            }
            _ => self.prefix.clone(),
        }
    }
}

/// SGLang's settings, which split prefill and decode keep one level down.
pub fn server(record: &Fields) -> Fields<'static> {
    let info = record.child("server_info");
    let settings = if info.has("decode") { info.child("decode") } else { info.clone() };
    let owned = settings.values.into_iter().map(|(name, value)| (name, value.into_owned().into()));
    Fields { line: record.line, values: owned.collect() }
}

pub fn client(record: &Fields) -> Option<&'static str> {
    let marks = [
        ("total_output_tokens_retokenized", "sglang"),
        ("endpoint_type", "vllm"),
        ("best_of", "benchmark_serving"),
    ];
    marks.into_iter().find(|(field, _)| record.has(field)).map(|(_, client)| client)
}

/// `backend` is the client's protocol, and says `vllm` for ATOM too.
pub fn engine(record: &Fields) -> Option<String> {
    let protocol = record.text("backend").unwrap_or_default().to_lowercase();
    let by_client = match client(record) {
        Some("sglang") => ["sglang", "vllm"].into_iter().find(|name| protocol.starts_with(name)),
        Some("vllm") => Some("vllm"),
        // Older vLLM clients have the same marks as ATOM's, but for this one.
        Some(_) if record.has("acceptance_rate") => Some("atom"),
        _ => None,
    };
    record.text("benchmark_backend").or(record.text("engine")).or(by_client).map(str::to_lowercase)
}

/// As a suite would name it: without its owner or folder.
pub fn model(record: &Fields, server: &Fields, name: Option<&CiName>) -> Option<String> {
    let path = record.text("model_id").or(record.text("model")).or(server.text("model_path"));
    let model = path.and_then(|path| path.rsplit('/').find(|part| !part.is_empty()));
    let from_file = name.map(|name| name.variant_of(model.unwrap_or_default()));
    let stated = record.text("benchmark_model_name").map(str::to_owned);
    stated.or(from_file).or(model.map(str::to_owned))
}
