//! From a kernel's full name to the operation that people know it by.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

const MOST_CHARS: usize = 120;

/// Tile sizes and tuning after Tensile's `_MT`, `64x64` tiles, and Vulkan's `m=512`.
static SHAPE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"_MT\d+x\d.*|_[a-zA-Z]*\d+(?:x\d+)+| \w+=\S+"));
static NAMESPACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\w+|\(anonymous namespace\))::"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b[A-Za-z_]\w*"));
/// Template arguments that say nothing about the work.
static BOILERPLATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:void|bool|char|int|long|unsigned|const|true|false|lambda|operator|[aA]rray|sequence",
        r"|gpu_kernel_impl\w*|TensorIterator\w*|\w*OffsetCalculator|\w+With(?:out)?Cast)$"
    ))
});
/// In a mangled name: a literal, a float type or a back-reference, or else the length of a word.
static MANGLED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"L[a-z]n?\d+E|DF\d+[b_]|[ST][0-9A-Z]?_|(\d+)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// A short name that a kernel shares with its other shapes: no namespaces, parameters or sizes, but
/// the types and functors that tell one instance of a template from another.
pub fn operation(name: &str) -> String {
    let name = demangled(name).unwrap_or_else(|| name.to_owned());
    let plain = NAMESPACE.replace_all(name.trim_start_matches("void "), "");
    let (function, rest) = plain.split_at(plain.find(['<', '(']).unwrap_or(plain.len()));
    let function = SHAPE.replace_all(function, "");
    let mut arguments = WORD
        .find_iter(template_arguments(rest))
        .map(|word| word.as_str())
        .filter(|word| !BOILERPLATE.is_match(word))
        .unique();
    let short = match (function.trim(), arguments.join(", ")) {
        ("", _) => name.clone(),
        (function, arguments) if arguments.is_empty() => function.to_owned(),
        (function, arguments) => format!("{function}<{arguments}>"),
    };
    short.chars().take(MOST_CHARS).collect()
}

/// What the angle brackets at the start of `text` enclose.
fn template_arguments(text: &str) -> &str {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth <= 0
    });
    &text[..end.unwrap_or(text.len())]
}

/// The words of an Itanium C++ name, which ROCm leaves mangled when it has a bfloat16 in it.
fn demangled(name: &str) -> Option<String> {
    let mut rest = name.strip_prefix("_Z")?;
    let mut words = Vec::new();
    while let Some(found) = MANGLED.captures(rest) {
        rest = &rest[found.get_match().end()..];
        if let Some(length) = found.get(1) {
            let Some((word, after)) = rest.split_at_checked(length.as_str().parse().ok()?) else {
                break;
            };
            rest = after;
            // A word that another follows at once is its namespace.
            if !rest.starts_with(|c: char| c.is_ascii_digit()) {
                words.push(word);
            }
        }
    }
    let (function, arguments) = words.split_first()?;
    Some(format!("{function}<{}>", arguments.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_shapes_and_keep_their_meaning() {
        for (name, expected) in [
            ("MUL_MAT_VEC f16 m=512 n=1 k=8192 batch=20", "MUL_MAT_VEC f16"),
            ("RMS_NORM_MUL RMS_NORM(768,1,1,1)", "RMS_NORM_MUL RMS_NORM"),
            ("Cijk_Alik_Bljk_BBS_BH_MT32x32x256_MI16x16x1_SN_LDSB1", "Cijk_Alik_Bljk_BBS_BH"),
            ("gemm_f32f32_tn_tilesize128x128x8_swiglu", "gemm_f32f32_tn_swiglu"),
            ("copy(float*, std::pair<int, int>)", "copy"),
            (
                "void at::(anonymous namespace)::each<128, at::gpu_kernel_impl<at::Add<c10::Half> >\
                 (at::TensorIteratorBase&)::{lambda(int)#1}, 3ul>(int, at::Other<float>)",
                "each<Add, Half>",
            ),
            ("_ZN2ck5entryILi1ENS_7RmsNormIDF16bLb0EEEEEvS2_", "entry<RmsNorm>"),
            ("<unknown>", "<unknown>"),
        ] {
            assert_eq!(operation(name), expected);
            assert_eq!(operation(expected), expected, "stored tables hold short names");
        }
    }
}
