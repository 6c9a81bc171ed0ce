//! Other tools' suites, translated into perfhound's.

mod atom;
mod cvs;
mod cvs_thresholds;

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::suite::{MAX_SUITE_MIB, Source, Words, read_text};

/// Reads a perfhound suite, ATOM's catalog or a ROCm/cvs config, whichever `file` holds.
pub fn read(file: &Path) -> Result<Source<'_>> {
    let text = read_text(file, MAX_SUITE_MIB)?;
    let translated = match serde_json::from_str::<Value>(&text) {
        Ok(json) if json.is_array() => atom::flat_catalog(&text),
        Ok(json) if json["models"][0].get("display").is_some() => atom::catalog(&text),
        Ok(json) if json.get("params").is_some() => cvs::config(&text, file),
        Ok(_) if file.to_string_lossy().ends_with("_threshold.json") => {
            Err(anyhow!("these are a cvs config's thresholds; give the config beside them"))
        }
        Err(error) if file.extension().is_some_and(|extension| extension == "json") => {
            Err(error.into())
        }
        _ => return Source::parse(text, file),
    };
    Ok(Source { suite: translated.with_context(|| file.display().to_string())?, file, yaml: None })
}

fn chat_template(bench_args: &str) -> Result<Option<bool>> {
    let args = words(bench_args)?.0;
    for arg in &args {
        ensure!(
            arg == "--use-chat-template",
            "`{arg}` for the benchmark client cannot be honoured; only --use-chat-template can"
        );
    }
    Ok((!args.is_empty()).then_some(true))
}

fn words(line: &str) -> Result<Words> {
    shell_words::split(line)
        .map(Words)
        .with_context(|| format!("cannot split `{line}` into arguments"))
}
