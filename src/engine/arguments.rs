//! What goes into an engine's command line, and what can be read from it.

use anyhow::{Result, ensure};

use crate::suite::{EngineKind, EngineSpec, Variant};

/// Room in a request's context for a chat template and special tokens.
const CONTEXT_MARGIN: u64 = 256;

/// Values for `{port}` and its like. Other braces, as in JSON, are left as they are.
#[derive(Default)]
pub struct Placeholders(Vec<(&'static str, String)>);

impl Placeholders {
    pub fn new(spec: &EngineSpec, name: &str, model: &str) -> Self {
        let concurrency = u64::from(spec.capacity.concurrency);
        let context = u64::from(spec.capacity.tokens) + CONTEXT_MARGIN;
        Self(vec![
            ("{concurrency}", concurrency.to_string()),
            ("{context}", context.to_string()),
            ("{total_context}", context.saturating_mul(concurrency).to_string()),
            ("{name}", name.to_owned()),
            ("{model}", model.to_owned()),
        ])
    }

    pub fn set(&mut self, placeholder: &'static str, value: impl ToString) {
        self.0.push((placeholder, value.to_string()));
    }

    pub fn fill(&self, word: &str) -> String {
        self.0.iter().fold(word.to_owned(), |word, (name, value)| word.replace(name, value))
    }
}

/// The command, where there is one, and all its arguments.
pub fn command_line(spec: &EngineSpec) -> Vec<String> {
    [&spec.command, &spec.args].into_iter().flatten().flat_map(|words| words.0.clone()).collect()
}

/// Each word as a flag with its value, whether written `--flag value` or `--flag=value`.
pub fn flags(words: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let options = words.iter().enumerate().filter(|(_, word)| word.starts_with('-'));
    options
        .filter_map(|(at, word)| word.split_once('=').or_else(|| Some((word, words.get(at + 1)?))))
}

/// The last value given to one of `names`, in which `_` counts as `-`.
pub fn value<'a>(words: &'a [String], names: &[&str]) -> Option<&'a str> {
    let named = flags(words).filter(|(flag, _)| names.contains(&flag.replace('_', "-").as_str()));
    named.last().map(|(_, value)| value)
}

/// A port copied from a launch script would override ours, and be waited for in vain.
pub fn check_port(words: &[String]) -> Result<()> {
    for (flag, _) in flags(words).filter(|(_, value)| *value == "{port}") {
        let last = value(words, &[&flag.replace('_', "-")]);
        ensure!(
            last == Some("{port}"),
            "perfhound chooses the engine's port; take `{flag}` out of its arguments"
        );
    }
    Ok(())
}

/// How many GPUs share the work, where the suite or the engine's arguments tell.
pub fn gpus(variant: &Variant, spec: &EngineSpec) -> Option<u32> {
    let words = command_line(spec);
    let size = |names: &[&str]| value(&words, names)?.parse::<u32>().ok().filter(|size| *size > 0);
    let tensor = size(&["-tp", "--tp", "--tp-size", "--tensor-parallel-size"]);
    let pipeline = size(&["-pp", "--pp-size", "--pipeline-parallel-size"]);
    // SGLang's data-parallel attention divides the tensor-parallel GPUs instead of adding more.
    let divides = spec.kind == Some(EngineKind::Sglang)
        && words.iter().any(|word| word == "--enable-dp-attention");
    let data = size(&["-dp", "--dp", "--dp-size", "--data-parallel-size"]).filter(|_| !divides);
    let one_by_default = spec.url.is_none()
        && matches!(spec.kind, Some(EngineKind::Atom | EngineKind::Vllm | EngineKind::Sglang));
    let product = [tensor, pipeline, data].into_iter().flatten().reduce(u32::saturating_mul);
    variant.gpus.or(product).or(one_by_default.then_some(1))
}
