//! Seeded property tests of the text readers.

use itertools::Itertools;
use perfhound::formats::results::{Given, Sides, read};
use perfhound::model::{ConfigResult, Metric, Origin, Policy, RunInfo};
use perfhound::stats::compare::{Comparison, Side};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::fixtures::*;
use crate::support::Sandbox;

fn results(text: &str) -> Vec<ConfigResult> {
    let sandbox = Sandbox::new();
    let reading = read(&[sandbox.write("pasted.txt", text)], &Given::default());
    let batches = reading.unwrap_or_else(|error| panic!("{error:#} in\n{text}")).batches;
    batches.into_iter().flat_map(|batch| batch.results).collect()
}

fn figures(text: &str, metric: Metric) -> Vec<f64> {
    results(text).iter().map(|result| result.outcome.measurements()[0].metrics[&metric]).collect()
}

/// A way to copy a Markdown table: what parts its cells, what ends its lines, and what surrounds it.
fn copying() -> impl Strategy<Value = [&'static str; 3]> {
    let one_of = |choices: &[&'static str]| prop::sample::select(choices.to_vec());
    [
        one_of(&["\t", " ", "   ", " | ", ";", "\u{a0}"]),
        one_of(&["\n", "\r\n", "\r", "\n\n", " \n", "\nggml: 0 = Toy | uma: 1 | fp16: yes\n"]),
        one_of(&["", "\u{feff}", "My results\n\n", "$ ./bench -p 512,4096\n```\n"]),
    ]
}

fn copied(table: &str, [separator, line_end, title]: [&str; 3]) -> String {
    let rows = table.lines().filter(|line| !line.contains("--"));
    let rows = rows.map(|row| row.trim_matches('|').split('|').map(str::trim).join(separator));
    format!("{title}{}{line_end}", rows.format(line_end))
}

/// With two decimals, as the tools print them.
fn figure() -> impl Strategy<Value = f64> {
    (1..10_000_000u32).prop_map(|hundredths| f64::from(hundredths) / 100.0)
}

fn every_format() -> Vec<String> {
    vec![
        HISTORY.into(),
        BEFORE_AND_AFTER.into(),
        KERNELS_BEFORE_AND_AFTER.into(),
        ATOM_ISSUE.into(),
        llama_table(&[("ROCm", "pp512", 1000.0), ("ROCm", "pp512 @ d64", 900.0)]).repeat(2),
        format!("{}\n", llama_record(json!({}))).repeat(2),
        format!("{:#}\n", atom_result(json!({}))).repeat(2),
        sglang_line(100.0).repeat(2),
        serving_block(4, 100.0).repeat(2),
        ops_console(&[("m=16,bs=[1,1]", 50.0)]).repeat(2),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_copied_llama_bench_table_gives_its_speeds(
        rows in prop::collection::vec(("(pp|tg)[1-9][0-9]{0,3}( @ d[1-9][0-9]{2})?", figure()), 1..8),
        way in copying(),
    ) {
        let table = llama_table(&rows.iter().map(|(test, it)| ("ROCm,Vulkan", &**test, *it)).collect_vec());
        prop_assert_eq!(figures(&table, Metric::TokensPerSecond), rows.iter().map(|row| row.1).collect_vec());
        prop_assert_eq!(results(&copied(&table, way)), results(&table));
    }

    #[test]
    fn a_copied_table_of_two_sides_reads_as_the_original(
        table in prop::sample::select(vec![BEFORE_AND_AFTER, KERNELS_BEFORE_AND_AFTER, ATOM_ISSUE]),
        way in copying(),
    ) {
        prop_assert_eq!(results(&copied(table, way)), results(table));
    }

    #[test]
    fn kernel_rows_give_their_times_and_parameters(
        rows in prop::collection::vec((r"m=[0-9]{1,4},ne=\[[0-9],[0-9]\],type=[a-z0-9_]{1,5}", figure()), 1..8),
    ) {
        let text = ops_console(&rows.iter().map(|(parameters, it)| (&**parameters, *it)).collect_vec());
        prop_assert_eq!(figures(&text, Metric::TimePerRun), rows.iter().map(|row| row.1).collect_vec());
        for (result, (parameters, _)) in results(&text).iter().zip(&rows) {
            let pairs = ["m", "ne", "type"].map(|name| format!("{name}={}", result.config.get(name).unwrap()));
            prop_assert_eq!(&pairs.join(","), parameters);
        }
    }

    #[test]
    fn serving_blocks_give_their_throughput_behind_a_log_prefix(
        speeds in prop::collection::vec(figure(), 1..4),
        prefix in "(|2026-01-13T01:00:00.5Z |> |\\[rank 0\\] )",
    ) {
        let text = speeds.iter().map(|speed| serving_block(4, *speed)).join("");
        let text = text.lines().map(|line| format!("{prefix}{line}\n")).join("");
        prop_assert_eq!(figures(&text, Metric::OutputThroughput), speeds);
    }

    #[test]
    fn damaged_files_are_refused_or_judged_on_finite_figures(
        damage in prop::collection::vec((any::<Index>(), 0..12usize, "[-0-9.,|\t\n \"{}±eE/]{0,3}"), 1..4),
    ) {
        let sandbox = Sandbox::new();
        for text in every_format() {
            let mut letters = text.chars().collect_vec();
            for (place, length, insert) in &damage {
                let start = place.index(letters.len());
                letters.splice(start..letters.len().min(start + length), insert.chars());
            }
            let file = sandbox.write("damaged", String::from_iter(letters));
            let Ok(sides) = read(&[file], &Given::default()).and_then(Sides::within) else { continue };
            let sides = sides.sides.into_iter().map(|it| Side { name: it.source, results: it.results, is_selection: false });
            let (base, head) = sides.collect_tuple().unwrap();
            let info = RunInfo::new(chrono::DateTime::UNIX_EPOCH, "", "", Origin::Manual, "");
            let Ok(comparison) = Comparison::of_change(info, &base, &head, Policy::default()) else { continue };
            for figures in comparison.run.configs.iter().flat_map(|judged| judged.metrics.values()) {
                prop_assert!(figures.value.is_finite() && figures.change_pct.is_none_or(f64::is_finite));
            }
        }
    }
}
