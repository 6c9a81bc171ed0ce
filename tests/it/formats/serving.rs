//! `benchmark_serving` results into the store.

use serde_json::json;

use super::fixtures::{atom_result, sglang_line};
use super::{configs, stored, value};
use crate::support::Sandbox;

const FACTS: &str = "--commit aaa111 --isl 1024 --osl 1024";

#[test]
fn every_missing_fact_is_named_and_flags_give_them() {
    let sandbox = Sandbox::new();
    sandbox.write("raw.json", atom_result(json!({})).to_string());
    sandbox.run("import raw.json").exits(2).says("give --isl, --osl, --commit");
    sandbox.run(&format!("import raw.json {FACTS} --model 'Big-V1 MTP3'")).exits(0);
    let config = &stored(&sandbox)[0]["configs"][0];
    assert_eq!([&config["engine"], &config["model"]], ["atom", "Big-V1 MTP3"]);
    assert_eq!([&config["isl"], &config["concurrency"]], [1024, 4]);
}

#[test]
fn a_folder_of_atoms_ci_is_one_run_with_variants_apart() {
    let sandbox = Sandbox::new();
    let later = json!({"date": "20260113-030000"});
    sandbox.write("out/big-v1-8192-1024-4-0.8.json", format!("{:#}", atom_result(later)));
    sandbox.write("out/deep/big-v1-mtp3-8192-1024-4-1.json", atom_result(json!({})).to_string());
    sandbox.write("out/regression_report.json", r#"{"regressions": []}"#);
    sandbox.run("import out/big-v1-8192-1024-4-0.8.json --commit aaa111 --store part").exits(0);
    let again = sandbox.run("import out --commit aaa111 --store part --format json").exits(0);
    assert_eq!(again.json()["imported"], 1);

    sandbox.run("import out --commit aaa111").exits(0).says("regression_report.json");
    let runs = stored(&sandbox);
    assert_eq!(runs.len(), 1);
    let named =
        configs(&runs[0]).iter().map(|config| (config["model"].clone(), config["isl"].clone()));
    assert!(named.eq([(json!("Big-V1"), json!(8192)), (json!("Big-V1 MTP3"), json!(8192))]));
}

#[test]
fn results_of_several_nights_are_several_runs() {
    let sandbox = Sandbox::new();
    for day in 13..16 {
        let result = json!({"date": format!("202601{day}-010000")});
        sandbox.write(&format!("out/{day}.json"), atom_result(result).to_string());
    }
    sandbox.run(&format!("import out {FACTS}")).exits(0);
    sandbox.run(&format!("import out {FACTS}")).exits(0).says("Nothing new");
    assert_eq!(stored(&sandbox).len(), 3);
}

#[test]
fn failed_requests_fail_the_result() {
    for failure in
        [json!({"completed": 31}), json!({"completed": 31, "failed": 9, "num_prompts": null})]
    {
        let sandbox = Sandbox::new();
        sandbox.write("raw.json", atom_result(failure).to_string());
        sandbox.run(&format!("import raw.json {FACTS}")).exits(0);
        let config = &stored(&sandbox)[0]["configs"][0];
        assert_eq!(
            [&config["verdict"], &config["failure"]["cause"]],
            ["failed", "9 of 40 requests failed"]
        );
    }
}

#[test]
fn one_flag_cannot_cover_two_shapes_or_two_models() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", atom_result(json!({})).to_string());
    sandbox.write("long.json", atom_result(json!({"total_input_tokens": 295_000})).to_string());
    sandbox.write("other.json", atom_result(json!({"model_id": "maker/Other"})).to_string());
    sandbox.run(&format!("import a.json long.json {FACTS}")).exits(2).says("one --isl cannot fit");
    sandbox
        .run(&format!("import a.json other.json {FACTS} --model m"))
        .exits(2)
        .says("several models");
}

#[test]
fn an_appended_file_gives_only_its_new_lines_and_never_its_key() {
    let sandbox = Sandbox::new();
    sandbox.write("out.jsonl", sglang_line(1400.5));
    sandbox.run("import out.jsonl --commit a").exits(2).says("--timestamp");
    sandbox.run("import out.jsonl --commit a --timestamp 2026-01-13").exits(0);
    sandbox.write("out.jsonl", sglang_line(1400.5) + &sglang_line(700.5));
    sandbox.run("import out.jsonl --commit b --timestamp 2026-01-14").exits(0);
    sandbox.run("import out.jsonl --commit b --timestamp 2026-01-14").exits(0).says("Nothing new");

    let config = &stored(&sandbox)[1]["configs"][0];
    assert_eq!([&config["engine"], &config["model"]], ["sglang", "Small"]);
    let metrics = ["output_throughput", "total_token_throughput", "mean_e2el_ms"];
    assert_eq!(metrics.map(|metric| value(config, metric)), [700.5, 3502.5, 350.5]);
    for file in walkdir::WalkDir::new(sandbox.path("baselines")) {
        let content = std::fs::read_to_string(file.unwrap().path()).unwrap_or_default();
        assert!(!content.contains("hunter2"));
    }
}

#[test]
fn a_line_cut_short_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("out.jsonl", sglang_line(1400.5) + &sglang_line(700.5)[..150]);
    sandbox.run("import out.jsonl --commit a --timestamp 2026-01-13").exits(2).says("line 2");
}

#[test]
fn tensor_parallelism_keeps_results_apart() {
    let sandbox = Sandbox::new();
    for size in [4, 8] {
        let result = atom_result(json!({"tensor_parallel_size": size}));
        sandbox.write(&format!("out/{size}.json"), result.to_string());
    }
    sandbox.run(&format!("import out {FACTS}")).exits(0);
    assert!(configs(&stored(&sandbox)[0]).iter().map(|it| &it["tensor_parallel"]).eq(&[4, 8]));
}
