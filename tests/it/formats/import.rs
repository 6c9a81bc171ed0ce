//! Histories into the store.

use serde_json::{Value, json};

use super::fixtures::{HISTORY, llama_record, llama_table};
use super::{configs, stored, value};
use crate::support::Sandbox;

fn imported(content: impl AsRef<[u8]>) -> Vec<Value> {
    let sandbox = Sandbox::new();
    sandbox.write("history.csv", content);
    sandbox.run("import history.csv").exits(0);
    stored(&sandbox)
}

#[track_caller]
fn refused(content: &str, cause: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("history.csv", content);
    sandbox.run("import history.csv").exits(2).says("history.csv").says(cause);
    assert!(!sandbox.path("baselines").exists());
}

#[test]
fn rows_with_one_timestamp_are_one_run_and_zeros_are_failures() {
    let runs = imported(HISTORY);
    assert_eq!(runs.iter().map(|run| configs(run).len()).collect::<Vec<_>>(), [2, 2]);
    assert_eq!(runs[1]["testbed"], "default");
    assert_eq!(value(&configs(&runs[0])[0], "output_throughput"), 1500.25);
    assert_eq!(configs(&runs[1])[1]["verdict"], "failed");
}

#[test]
fn a_file_imported_again_as_it_grows_gives_the_store_of_the_whole() {
    let sandbox = Sandbox::new();
    for (lines, new) in [(2, 1), (4, 2), (5, 1), (5, 0), (3, 0)] {
        sandbox.write("history.csv", HISTORY.split_inclusive('\n').take(lines).collect::<String>());
        assert_eq!(
            sandbox.run("import history.csv --format json").exits(0).json()["imported"],
            new
        );
    }
    assert_eq!(stored(&sandbox), imported(HISTORY));
}

#[test]
fn a_changed_figure_is_named_and_the_stored_one_stands() {
    let sandbox = Sandbox::new();
    sandbox.write("history.csv", HISTORY);
    sandbox.write("edited.csv", HISTORY.replace("1500.25", "1.5"));
    sandbox.run("import history.csv").exits(0);
    sandbox.run("import edited.csv").exits(0).says("other figures").says("Big MTP3 1024/1024 c=4");
    assert_eq!(stored(&sandbox), imported(HISTORY));
}

#[test]
fn a_history_as_people_save_it_reads_the_same() {
    let (header, rows) = HISTORY.split_once('\n').unwrap();
    let utf16 = [0xfeff].into_iter().chain(HISTORY.encode_utf16()).flat_map(u16::to_le_bytes);
    let clean = imported(HISTORY);
    assert_eq!(imported(utf16.collect::<Vec<_>>()), clean);
    for saved in [
        format!("\u{feff}{}", HISTORY.replace('\n', "\r\n")),
        HISTORY.replace(',', "\t"),
        HISTORY.replace(",1024,4,", ",1024.000,4.000,"),
        HISTORY.replace("model,", "model,variant,").replace("Big MTP3", "Big,MTP3"),
        HISTORY.replace("atom,Big MTP3,1024,1024,8", "ATOM,big  mtp3,1024,1024.0,8"),
        HISTORY
            .replace(',', ";")
            .replace(".25;", ",25;")
            .replace(".5;", ",5;")
            .replace(".75;", ",75;"),
        HISTORY.replace(',', ", ").replace("1500.25", "\"1,500.25\""),
        HISTORY
            .replace("2026-01-13T", "1/13/2026 ")
            .replace("2026-01-14T", "1/14/2026 ")
            .replace(":00Z", ""),
        format!("Nightly, exported\n\n{}\n,,,\n{rows}\n{header}\n{rows}", header.to_uppercase()),
    ] {
        assert_eq!(imported(&saved), clean, "{saved}");
    }
}

#[test]
fn a_doubtful_history_is_refused_whole_with_its_line() {
    refused(&HISTORY.replace("2900.5", "fast"), "line 3: output_throughput: `fast`");
    refused(&HISTORY.replace("\n2026-01-14", "\n\n2026-01-14").replace("1498.75", "-1"), "line 5");
    refused(&HISTORY.replace("2900.5", "2,900.5"), "line 3: it has 12 cells");
    refused(&HISTORY.replace("2026-01-13T", "1/2/2026 ").replace(":00Z", ""), "day or the month");
    refused(&HISTORY.replace("commit", "remark"), "give --commit");
    refused(&HISTORY.replace("gpu,", "model,"), "more than one column is named `model`");
    refused(HISTORY.lines().next().unwrap(), "no rows");
    refused(&HISTORY.replacen("7.2.2", "\"7.2.2", 1), "line 2: a quote is not closed");
    refused(&HISTORY.replace("2026-01-14", "2962-01-14"), "in the future");
    refused(&HISTORY.replace("01-14", "01-13"), "differ in `gpu` (MI355X and Radeon)");
    refused(&HISTORY.replace("isl,", "precision,"), "give --isl");
    refused("", "empty");
    refused("a,b\n1,2\n", "no results in a known format");
}

#[test]
fn an_unknown_column_is_a_dimension_only_where_it_tells_rows_apart() {
    let runs = imported(
        "timestamp,commit,model,slots,owner,output_throughput
         2026-01-13,a,m,1,red,100
         2026-01-13,a,m,2,red,180
         2026-01-14,b,m,1,blue,101
         2026-01-14,b,m,2,blue,181",
    );
    let config = &configs(&runs[1])[1];
    assert_eq!((&config["slots"], &config["owner"]), (&json!(2), &Value::Null));
    assert_eq!(config["verdict"], "ok");
}

#[test]
fn a_dashboard_comes_in_by_series_and_what_is_skipped_is_named() {
    let bench = |name: &str, value: f64| json!({"name": name, "value": value, "unit": "", "extra": "Run: https://ci.test/7 | ROCm: 7.2"});
    let benches = [
        bench("ATOM::Big MTP3 1024/1024 c=4 throughput (tok/s)", 600.5),
        bench("ATOM::Big MTP3 1024/1024 c=4 Acceptance Rate (%)", 50.0),
        bench("ATOM::Big MTP3 1024/1024 c=4 _gpu_count", 8.0),
        bench("Small 128/64 c=1 throughput (tok/s)", 0.0),
        bench("Twins 128/64 c=1 throughput (tok/s)", 100.0),
        bench("Twins 128/64 c=1 throughput (tok/s)", 200.0),
        bench("Old 0/0 c=1 throughput (tok/s)", 100.0),
        bench("ATOM::Big accuracy (GSM8K)", 0.95),
    ];
    let run =
        json!({"commit": {"id": "aaa111"}, "date": 1_768_266_000_123_i64, "benches": benches});
    let data = json!({"repoUrl": "https://ci.test/team/vllm", "entries": {"Benchmark": [run]}});
    let sandbox = Sandbox::new();
    sandbox.write("data.js", format!("window.BENCHMARK_DATA = {data:#};"));
    sandbox.run("import data.js").exits(0).says("GSM8K").says("Twins").says("Old 0/0");

    let runs = stored(&sandbox);
    assert_eq!(runs[0]["timestamp"], "2026-01-13T01:00:00Z");
    assert_eq!(runs[0]["url"], "https://ci.test/7");
    let [big, small] = configs(&runs[0]) else { panic!("{runs:?}") };
    assert_eq!((&big["engine"], value(big, "acceptance_rate")), (&json!("atom"), 0.5));
    assert_eq!((&small["engine"], &small["verdict"]), (&json!("vllm"), &json!("failed")));
}

#[test]
fn a_file_over_the_limit_is_refused_unread() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path("huge.csv")).unwrap().set_len(2 << 30).unwrap();
    sandbox.run("import huge.csv").exits(2).says("over the limit");
}

#[test]
fn a_stored_config_keeps_its_dimensions_whatever_a_file_comes_to_hold() {
    let sandbox = Sandbox::new();
    let import = |column: &str, rows: &str| {
        let header =
            format!("timestamp,commit,model,isl,osl,concurrency,{column},output_throughput");
        sandbox.write("h.csv", format!("{header}\n{rows}"));
        sandbox.run("import h.csv")
    };
    import("slots", "2026-01-13,a,m,1,1,1,1,100\n2026-01-13,a,m,1,1,1,2,180").exits(0);
    import("slots", "2026-01-14,b,m,1,1,1,2.0,181").exits(0);
    assert_eq!(stored(&sandbox)[1]["configs"][0]["slots"], 2);

    import("run_id", "2026-01-15,c,n,1,1,1,7,100").exits(0);
    import("run_id", "2026-01-16,d,n,1,1,1,8,100\n2026-01-16,d,n,1,1,1,9,101").exits(0);
    assert_eq!(stored(&sandbox)[3]["configs"][0]["verdict"], "ok");
    import("rack", "2026-01-17,e,n,1,1,1,x,100\n2026-01-17,e,n,1,1,1,y,50").exits(2).says("`rack`");
}

#[test]
fn a_row_with_no_speed_or_failed_requests_is_failed() {
    let runs = imported(
        "timestamp,commit,origin,model,isl,osl,concurrency,output_throughput,mean_ttft_ms,num_prompts,completed,success_rate
         2026-01-13,a,schedule,m,1,1,1,N/A,80,40,40,1
         2026-01-13,a,schedule,m,1,1,2,100,80,40,10,
         2026-01-13,a,schedule,m,1,1,3,100,80,40,,0.25
         2026-01-14,b,push,m,1,1,4,100,80,40,40,1",
    );
    assert!(configs(&runs[0]).iter().map(|config| &config["verdict"]).eq(&["failed"; 3]));
    assert_eq!([&runs[0]["origin"], &runs[1]["configs"][0]["verdict"]], ["nightly", "new"]);
}

#[test]
fn a_llama_bench_test_is_one_config_in_every_output_and_on_a_renamed_gpu() {
    let sandbox = Sandbox::new();
    let later = json!({"test_time": "2026-01-14T01:00:00Z", "gpu_info": "Toy", "avg_ts": 1001.0});
    sandbox.write("all.jsonl", format!("{}\n{}\n", llama_record(json!({})), llama_record(later)));
    sandbox.write("table.md", llama_table(&[("ROCm", "pp512", 999.0)]));
    sandbox.run("import all.jsonl").exits(0);
    sandbox.run("import table.md --commit b --timestamp 2026-01-15").exits(0);
    let runs = stored(&sandbox);
    assert!(runs.iter().map(|run| &run["configs"][0]["verdict"]).eq(&["new", "ok", "ok"]));
}
