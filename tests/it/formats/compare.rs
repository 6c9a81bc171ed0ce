//! `compare`, on each format.

use std::fs::File;

use itertools::Itertools;
use serde_json::{Value, json};

use super::fixtures::*;
use super::{configs, value};
use crate::support::{Finished, Sandbox};

fn compare(files: &[&str], flags: &str) -> Finished {
    let sandbox = Sandbox::new();
    let names = &["base.txt", "head.txt"][..files.len()];
    for (name, text) in names.iter().zip(files) {
        sandbox.write(name, text);
    }
    sandbox.run(&format!("compare {} {flags}", names.join(" ")))
}

fn verdicts(files: &[&str]) -> String {
    let run = compare(files, "--format json").json();
    configs(&run).iter().map(|config| config["verdict"].as_str().unwrap()).join(" ")
}

fn two_tests(prompt: f64, generation: f64) -> String {
    llama_table(&[("ROCm", "pp512", prompt), ("ROCm", "tg128", generation)])
}

#[test]
fn a_collapse_is_listed_and_a_wobble_is_not() {
    let files = [&*two_tests(1000.0, 100.0), &two_tests(10.0, 97.5)];
    compare(&files, "").exits(1).says("1 of 2 regressed").says("-99.0%").says("from the ±");
    assert_eq!(verdicts(&files), "regressed ok");
    compare(&files, "--min-effect 99.5").exits(0);
}

#[test]
fn every_output_of_llama_bench_matches_its_table() {
    let record = llama_record(json!({"avg_ts": 500.0}));
    let fields = record.as_object().unwrap();
    let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let (names, values) = (fields.keys().collect_vec(), fields.values().map(text).collect_vec());
    let table = llama_table(&[("ROCm", "pp512", 1000.0)]);
    for head in [
        format!("log line\n{:#}", json!([record])),
        format!("{record}\n"),
        format!("{}\n\"{}\"\n", names.iter().join(","), values.join("\",\"")),
        format!(
            "INSERT INTO llama_bench ({}) VALUES ('{}');",
            names.iter().join(", "),
            values.join("', '")
        ),
    ] {
        let run = compare(&[&table, &head], "--format json").exits(1).json();
        assert_eq!(configs(&run).len(), 1, "{head}");
        assert_eq!(run["configs"][0]["metrics"]["tokens_per_second"]["change_pct"], -50.0);
    }
}

#[test]
fn a_column_that_one_table_leaves_out_is_at_its_default() {
    let records = [false, true].map(|fa| llama_record(json!({"flash_attn": fa}))).iter().join("\n");
    assert_eq!(verdicts(&[&llama_table(&[("ROCm", "pp512", 1000.0)]), &records]), "ok new");
}

#[test]
fn columns_are_found_by_name_below_prose_with_the_same_words() {
    let head = "This test gave 50 t/s\nt/s\ttest\tbackend\tnote\n50.00 ± 0.10\ttg128\tROCm\t\n";
    assert_eq!(verdicts(&[&llama_table(&[("ROCm", "tg128", 100.0)]), head]), "regressed");
}

#[test]
fn two_files_of_one_description_are_not_repeats() {
    let records = ["a.gguf", "b.gguf"].map(|file| llama_record(json!({"model_filename": file})));
    let records = records.iter().join("\n");
    assert_eq!(verdicts(&[&records, &records]), "ok ok");
}

#[test]
fn rows_on_one_side_are_listed_and_a_lost_one_is_not_green() {
    let head = llama_table(&[("ROCm", "pp512", 1000.0), ("ROCm", "pp4096", 900.0)]);
    let finished = compare(&[&two_tests(1000.0, 100.0), &head], "").exits(3);
    finished.says("tg128: only the base has it").says("pp4096: only the head has it");
}

#[test]
fn a_row_cut_short_is_not_a_slow_one() {
    let whole = two_tests(1000.0, 100.0);
    let cut = &whole[..whole.rfind("0.00 ±").unwrap()];
    compare(&[&whole, cut], "").exits(3).says("cut short").says("line 4");
}

#[test]
fn nothing_in_common_names_the_dimension_that_differs() {
    let base = two_tests(1000.0, 100.0);
    let files = [&*base, &base.replace("ROCm", "Vulkan")];
    compare(&files, "").exits(2).says("backend: ROCm against Vulkan");
    compare(&files, "--ignore backend").exits(0).says("2 ok");
    compare(&files, "--ignore test").exits(2).says("tells apart rows");
    compare(&[&base, &serving_block(4, 100.0)], "").exits(2).says("no row in common");
}

#[test]
fn kernel_times_match_although_a_newer_build_adds_a_parameter() {
    let base = ops_console(&[("m=16,bs=[1,1]", 50.0), ("m=32,bs=[1,1]", 80.0)]);
    let head = ops_console(&[("m=16,bs=[1,1],v=0", 100.0), ("m=32,bs=[1,1],v=0", 80.5)]);
    let head = head.replacen("):  ", "): ggml: a log line\n", 1);
    let run = compare(&[&base, &head], "--format json").exits(1).says("does not support").json();
    let [slower, same] = configs(&run) else { panic!("{run}") };
    assert_eq!([&slower["backend"], &slower["bs"], &same["verdict"]], ["ROCm0", "[1,1]", "ok"]);
    assert_eq!((&slower["m"], value(slower, "time_us")), (&json!(16), 100.0));

    let crashed = &base[..base.rfind("):   2000").unwrap() + 2];
    assert_eq!(verdicts(&[&base, crashed]), "ok failed");
    compare(&["\"backend_name\",\"op_name\"\n"; 2], "").exits(2).says("no timings in CSV");
}

#[test]
fn serving_text_matches_json_and_other_blocks() {
    assert_eq!(
        verdicts(&[&atom_result(json!({})).to_string(), &serving_block(4, 400.0)]),
        "regressed"
    );
    let sweep = |last| serving_block(4, 600.0) + &serving_block(8, last);
    assert_eq!(verdicts(&[&sweep(1100.0), &sweep(1500.0)]), "ok improved");
}

#[test]
fn results_of_unstated_shapes_are_kept_apart() {
    let shapes = |long: f64| {
        let long = json!({"total_input_tokens": 295_000, "output_throughput": long});
        format!("{}\n{}\n", atom_result(json!({})), atom_result(long))
    };
    assert_eq!(verdicts(&[&shapes(300.0), &shapes(200.0)]), "regressed ok");
}

#[test]
fn one_file_may_hold_both_sides() {
    assert_eq!(verdicts(&[BEFORE_AND_AFTER]), "ok improved");
    assert_eq!(verdicts(&[KERNELS_BEFORE_AND_AFTER]), "regressed ok new");
    assert_eq!(verdicts(&[ATOM_ISSUE]), "ok regressed");
    assert_eq!(verdicts(&[HISTORY]), "ok failed");
    assert_eq!(verdicts(&[&(two_tests(1000.0, 100.0) + &two_tests(1000.0, 50.0))]), "ok regressed");
    compare(&[&two_tests(1000.0, 100.0)], "").exits(2).says("--by with one of: test");
    compare(&[&ATOM_ISSUE.replace("Big MTP3", "")], "").exits(2).says("line 3: `Model` is empty");
    compare(&[BEFORE_AND_AFTER; 2], "").exits(2).says("alone");
}

#[test]
fn by_finds_the_row_that_breaks_the_pattern_and_the_steeper_side() {
    let tests =
        ["pp512", "tg128", "pp512 @ d1024", "tg128 @ d1024", "pp512 @ d8192", "tg128 @ d8192"];
    let vulkan = tests
        .iter()
        .zip([1000.0, 100.0, 900.0, 95.0, 800.0, 90.0])
        .map(|(test, it)| ("Vulkan", *test, it));
    let rocm = tests
        .iter()
        .zip([800.0, 81.0, 730.0, 75.0, 8.0, 72.0])
        .map(|(test, it)| ("ROCm", *test, it));
    let table = llama_table(&vulkan.chain(rocm).collect_vec());
    let finished = compare(&[&table], "--by backend").exits(0).says("1 row breaks the pattern");
    finished.says("ROCm pp512 depth=8192 runs at 0.010×").says("ROCm falls off fastest");
    compare(&[&table], "--by colour").exits(2).says("test, depth, backend");
}

#[test]
fn standard_input_is_a_side_and_a_page_keeps_names_as_text() {
    let sandbox = Sandbox::new();
    let named = |table: String| table.replace("toy", "<script>toy");
    sandbox.write("base.md", named(two_tests(1000.0, 100.0)));
    let head = File::open(sandbox.write("head.md", named(two_tests(500.0, 100.0)))).unwrap();
    let output = sandbox.command("compare base.md - --html page.html").stdin(head).output();
    Finished::from(output.unwrap()).exits(1);
    let page = sandbox.read("page.html");
    assert!(page.contains("&lt;script&gt;toy") && !page.contains("<script>toy"));
    sandbox.run("compare base.md head.md --html head.md").exits(2).says("overwrite");
}

#[test]
fn kernel_timings_in_sql_match_those_from_the_console() {
    let insert = |parameters: &str, supported: u8, time: f64| {
        format!(
            "INSERT INTO test_backend_ops (test_time, build_commit, backend_name, op_name, op_params, \
             test_mode, supported, error_message, time_us) VALUES ('2026-11-01T16:37:20Z', 'abc1234', \
             'ROCm0', 'MUL_MAT', '{parameters}', 'perf', '{supported}', '', '{time:.6}');\n"
        )
    };
    let sql = [
        insert("m=16,bs=[1,1]", 1, 100.0),
        insert("m=32,bs=[1,1]", 1, 71.0),
        insert("m=64,bs=[1,1]", 0, 0.0),
    ];
    let console = ops_console(&[("m=16,bs=[1,1]", 50.0), ("m=32,bs=[1,1]", 70.0)]);
    assert_eq!(verdicts(&[&console, &sql.concat()]), "regressed ok");
}

#[test]
fn sides_are_ordered_by_time_and_then_by_place_in_the_file() {
    let sandbox = Sandbox::new();
    let after =
        json!({"build_commit": "0001", "test_time": "2026-01-14T01:00:00Z", "avg_ts": 500.0});
    sandbox.write("timed/before.jsonl", llama_record(json!({})).to_string());
    sandbox.write("timed/after.jsonl", llama_record(after).to_string());
    sandbox.write("bare/before.md", two_tests(1000.0, 100.0));
    sandbox.write("bare/after.md", two_tests(500.0, 100.0));
    sandbox.run("compare timed").exits(1);
    sandbox.run("compare timed --by commit").exits(1);
    sandbox.run("compare bare").exits(2).says("give them as BASE and HEAD");

    let undated = "commit,model,output_throughput\nf00d,m,1000\nabcd,m,500\n";
    let one_day = undated.replace("commit", "date,commit").replace("\nf", "\n2026-01-13,f");
    for csv in [undated, &one_day.replace("\na", "\n2026-01-13,a")] {
        compare(&[csv], "").exits(1);
        compare(&[csv], "--by commit").exits(1);
    }
}

#[test]
fn a_table_for_each_gpu_is_not_a_repeat() {
    let slower = BEFORE_AND_AFTER.replace("600.00", "200.00");
    let paste = format!("{BEFORE_AND_AFTER}\nOn my other card:\n\n{slower}");
    assert_eq!(verdicts(&[&paste]), "ok improved ok regressed");
}

#[test]
fn failures_on_either_side_are_not_green() {
    let [good, bad] =
        [40, 0].map(|count| format!("{}\n", atom_result(json!({"completed": count}))));
    compare(&[&bad, &good], "").exits(3).says("no row was measured on more than one side");
    compare(&[&good, &(good.clone() + &bad)], "").exits(3).says("40 of 40 requests failed");
}

#[test]
fn perfhound_s_own_reports_are_sides() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("baselines")).unwrap();
    for (name, speed) in [("base", 600.0), ("head", 300.0)] {
        sandbox.write("r.json", atom_result(json!({"output_throughput": speed})).to_string());
        sandbox.run(&format!("check r.json --commit {name} --isl 8 --osl 8 --out {name}"));
    }
    sandbox.run("compare base/result.json head/result.json").exits(1).says("-50.0%");
    sandbox.run("compare base head").exits(1).says("-50.0%");
}
