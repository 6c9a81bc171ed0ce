//! Reading YAML within limits, finding the line of a place in it, and writing it.

use std::collections::HashSet;
use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor,
};
use yaml_serde::Value;

const MAX_NESTING: usize = 64;
/// Of all values together, with every alias written out.
const MAX_EXPANDED_BYTES: usize = 16 << 20;
/// What a value costs besides its text.
const BYTES_PER_VALUE: usize = 16;

/// A path into a document, such as `models[2].variants[0]`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place(String);

impl Place {
    pub fn key(&self, key: &str) -> Self {
        Self(if self.0.is_empty() { key.to_owned() } else { format!("{self}.{key}") })
    }

    pub fn index(&self, index: usize) -> Self {
        Self(format!("{self}[{index}]"))
    }

    /// Makes this place the context of the error, if `work` gives one.
    pub fn blame<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work().with_context(|| self.clone())
    }

    pub fn line_in(&self, text: &str) -> Option<usize> {
        // The parser tells lines only in errors, so the walk raises one on arriving.
        Some(walk(text, Some(self)).err()?.location()?.line())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    // The parser takes quadratic time over brackets that never close, before it checks depth itself.
    let mut depth = 0_usize;
    for byte in text.bytes() {
        depth = (depth + usize::from(b"[{".contains(&byte)))
            .saturating_sub(b"]}".contains(&byte).into());
        ensure!(depth <= MAX_NESTING, "brackets are nested deeper than the limit of {MAX_NESTING}");
    }
    walk(text, None)?;
    Ok(yaml_serde::from_str(text)?)
}

/// Without the keys that hold nothing.
pub fn write(value: &impl Serialize) -> Result<String> {
    /// What these hold replaces what would be inherited, even if it is empty.
    const VERBATIM: [&str; 4] = ["devices", "request", "runner", "assignees"];

    fn prune(value: &mut Value) {
        match value {
            Value::Sequence(items) => items.iter_mut().for_each(prune),
            Value::Mapping(entries) => entries.retain(|key, value| {
                if VERBATIM.iter().any(|name| key == name) {
                    return !value.is_null();
                }
                prune(value);
                !(value.is_null()
                    || value.as_sequence().is_some_and(Vec::is_empty)
                    || value.as_mapping().is_some_and(|entries| entries.is_empty()))
            }),
            _ => {}
        }
    }

    let mut value = yaml_serde::to_value(value)?;
    prune(&mut value);
    Ok(yaml_serde::to_string(&value)?)
}

fn walk(text: &str, wanted: Option<&Place>) -> Result<(), yaml_serde::Error> {
    let mut room = MAX_EXPANDED_BYTES;
    Walk { here: Place::default(), wanted, room: &mut room }
        .deserialize(yaml_serde::Deserializer::from_str(text))
}

/// Visits every value, and stops at the wanted place, a key given twice, or the size limit.
struct Walk<'a> {
    here: Place,
    wanted: Option<&'a Place>,
    room: &'a mut usize,
}

impl Walk<'_> {
    fn arrive<E: de::Error>(&mut self, text_bytes: usize) -> Result<(), E> {
        if self.wanted == Some(&self.here) {
            return Err(E::custom("found"));
        }
        *self.room = self.room.checked_sub(BYTES_PER_VALUE + text_bytes).ok_or_else(|| {
            E::custom(format!(
                "with aliases written out, it is over the limit of {} MiB",
                MAX_EXPANDED_BYTES >> 20
            ))
        })?;
        Ok(())
    }

    fn below(&mut self, place: impl FnOnce(&Place) -> Place) -> Walk<'_> {
        let here = if self.wanted.is_some() { place(&self.here) } else { Place::default() };
        Walk { here, wanted: self.wanted, room: self.room }
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E: de::Error>(mut self $(, _: $type)?) -> Result<(), E> {
            self.arrive(0)
        }
    )*};
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value without a `!` tag")
    }

    scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64)
    );
    scalars!(visit_unit(), visit_none());

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<(), E> {
        self.arrive(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.arrive(0)?;
        let mut index = 0;
        while items.next_element_seed(self.below(|here| here.index(index)))?.is_some() {
            index += 1;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        let mut keys = HashSet::new();
        while let Some(key) = entries.next_key::<String>()? {
            self.arrive(key.len())?;
            entries.next_value_seed(self.below(|here| here.key(&key)))?;
            if let Some(key) = keys.replace(key) {
                return Err(de::Error::custom(format!(
                    "the key `{key}` is given twice, in the section"
                )));
            }
        }
        self.arrive(0)
    }
}
