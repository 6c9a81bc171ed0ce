//! What is recorded of an engine beside its results, with secrets taken out.

use itertools::Itertools;

use super::launcher::Launcher;
use super::{Secrets, host, recipe};
use crate::model::{Facts, fact};
use crate::suite::Variant;

pub fn describe(launcher: &Launcher, variant: &Variant, gpus: Option<u32>) -> Facts {
    let mut facts = if launcher.spec.url.is_some() { Facts::new() } else { host::facts() };
    if let Some(image) = &launcher.image {
        // The image has a ROCm of its own.
        facts.remove(fact::ROCM);
        facts.insert(fact::IMAGE_DIGEST.into(), image.digest.clone());
    }
    let gpus = (fact::GPU_COUNT, gpus.map(|count| count.to_string()));
    let known = settings(variant).into_iter().chain([gpus]);
    facts.extend(known.filter_map(|(name, value)| Some((name.to_owned(), value?))));
    facts
}

/// The facts that follow from the suite and the command line alone.
pub fn settings(variant: &Variant) -> [(&'static str, Option<String>); 3] {
    let spec = recipe::complete(variant);
    let secrets = Secrets::new(&spec);
    let args = spec.args.iter().flat_map(|args| &args.0).map(|word| secrets.hide(word));
    let is_own = |name| variant.env.contains_key(name) || variant.engine.env.contains_key(name);
    let own = spec.env.iter().filter(|(name, _)| is_own(*name));
    [
        (fact::IMAGE, spec.image.clone().unwrap_or_default()),
        (fact::ARGUMENTS, secrets.hide(shell_words::join(args))),
        (fact::VARIABLES, own.map(|(name, value)| secrets.variable(name, &value.0)).join(" ")),
    ]
    .map(|(name, value)| (name, Some(value).filter(|value| !value.is_empty())))
}
