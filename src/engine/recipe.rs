//! The built-in kinds, each an `engine` section as a user would write it.

use crate::suite::{EngineKind, EngineSpec, Variant, Word, Words};

pub const ROCPROFV3: &str = include_str!("recipes/rocprofv3.yaml");
pub const VULKAN: &str = include_str!("recipes/vulkan.yaml");
const CUSTOM: &str = include_str!("recipes/custom.yaml");

pub fn parse(recipe: &str) -> EngineSpec {
    yaml_serde::from_str(recipe).expect("a built-in recipe is valid")
}

/// The variant's engine with its arguments and variables, and its recipe for all the rest.
pub fn complete(variant: &Variant) -> EngineSpec {
    let own = EngineSpec {
        args: Some(Words(variant.args.clone())),
        env: variant.env.iter().map(|(name, value)| (name.clone(), Word(value.clone()))).collect(),
        capacity: variant.engine.capacity,
        ..EngineSpec::default()
    };
    let mut spec = own.over(&variant.engine).over(&of(variant.engine.kind));
    if spec.checkout.is_some() {
        spec = spec.over(&parse(in_checkout(&spec)));
    }
    if spec.image.is_some() {
        spec = spec.over(&parse(in_image(&variant.engine)));
    }
    spec.size_for(&variant.points);
    spec
}

fn of(kind: Option<EngineKind>) -> EngineSpec {
    let recipe = match kind {
        Some(EngineKind::Atom) => include_str!("recipes/atom.yaml"),
        Some(EngineKind::LlamaCpp) => include_str!("recipes/llama.cpp.yaml"),
        Some(EngineKind::Vllm) => include_str!("recipes/vllm.yaml"),
        Some(EngineKind::Sglang) => include_str!("recipes/sglang.yaml"),
        Some(EngineKind::Custom) | None => return parse(CUSTOM),
    };
    parse(recipe).over(&parse(CUSTOM))
}

/// What makes a recipe's command run the checkout's code, and not an installed copy.
fn in_checkout(spec: &EngineSpec) -> &'static str {
    let is_from_path = spec.command.as_ref().is_some_and(|words| words.0[0] == "llama-server");
    match spec.kind {
        Some(EngineKind::LlamaCpp) if is_from_path => "binary: build/bin/llama-server",
        Some(EngineKind::Vllm) => "env: {PYTHONPATH: .}",
        Some(EngineKind::Sglang) => "env: {PYTHONPATH: python}",
        // ATOM's `python -m` looks in its working folder first.
        _ => "{}",
    }
}

fn in_image(own: &EngineSpec) -> &'static str {
    match own.kind {
        // Python's caches in the checkout would belong to root.
        _ if own.checkout.is_some() => "env: {PYTHONDONTWRITEBYTECODE: 1}",
        // Upstream's images have it off PATH.
        Some(EngineKind::LlamaCpp) if own.command.is_none() => "binary: /app/llama-server",
        _ => "{}",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_recipe_would_pass_as_a_suites_own() {
        for kind in [EngineKind::Atom, EngineKind::LlamaCpp, EngineKind::Vllm, EngineKind::Sglang] {
            let mut spec = EngineSpec { kind: Some(kind), ..of(Some(kind)) };
            spec.resolve(".".as_ref()).unwrap();
        }
        assert_eq!(parse(ROCPROFV3).profile.unwrap().wrapper.0[0], "rocprofv3");
        assert!(parse(VULKAN).profile.unwrap().log);
    }
}
