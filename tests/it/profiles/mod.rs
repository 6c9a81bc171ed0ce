//! `profile diff`.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::Sandbox;

const GEMM: &str = "void lib::gemm<float, 128>(float*, int)";
const STEP: [(&str, f64); 3] = [(GEMM, 100.0), ("flash_attention", 50.0), ("norm", 10.0)];

/// `steps` times the given kernels, each followed by `gap_us`, among events that are not kernels.
fn trace(step: &[(&str, f64)], steps: usize, gap_us: f64) -> String {
    let mut ts = 1e12;
    let mut events = vec![json!({"ph": "M", "name": "process_name", "pid": "Spans"})];
    for (name, dur) in step.repeat(steps) {
        for cat in ["cpu_op", "kernel", "gpu_user_annotation"] {
            events
                .push(json!({"ph": "X", "cat": cat, "name": name, "pid": 2, "ts": ts, "dur": dur}));
        }
        ts += dur + gap_us;
    }
    json!({"schemaVersion": 1, "traceEvents": events, "traceName": "t"}).to_string()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn sandbox(base: impl AsRef<[u8]>, head: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("base", base);
    sandbox.write("head", head);
    sandbox
}

fn diff(sandbox: &Sandbox) -> Value {
    sandbox.run("profile diff base head --format json").exits(0).json()
}

#[test]
fn slower_new_and_vanished_kernels_are_ranked() {
    let head = [(GEMM, 120.0), ("softmax", 200.0), ("norm", 10.0)];
    let sandbox = sandbox(trace(&STEP, 10, 1.0), gzip(&trace(&head, 10, 1.0)));
    let diff = diff(&sandbox);
    assert_eq!(diff["cause"], "kernels");
    assert_eq!(
        diff["kernels"][1],
        json!({"name": GEMM, "base_us": 1000.0, "head_us": 1200.0, "base_calls": 10.0, "head_calls": 10.0})
    );
    insta::assert_snapshot!(sandbox.run("profile diff base head --format markdown").stdout);
}

#[test]
fn a_stalled_host_is_told_from_slower_kernels() {
    let sandbox = sandbox(trace(&STEP, 10, 1.0), trace(&STEP, 10, 40.0));
    assert_eq!(diff(&sandbox)["cause"], "idle");
    sandbox.run("profile diff base head").says("The GPU was left idle");
}

#[test]
fn faster_kernels_under_the_same_host_are_no_cause() {
    let faster = STEP.map(|(name, us)| (name, us - 5.0));
    assert_eq!(diff(&sandbox(trace(&STEP, 10, 20.0), trace(&faster, 10, 25.0)))["cause"], "none");
}

#[test]
fn a_longer_trace_is_not_a_slower_one() {
    let sandbox = sandbox(trace(&STEP, 10, 1.0), trace(&STEP, 25, 1.0));
    let diff = diff(&sandbox);
    assert_eq!((&diff["cause"], &diff["length_ratio"]), (&json!("none"), &json!(2.5)));
    sandbox.run("profile diff base head --same-work").says("Kernels took longer");
}

#[test]
fn one_kernel_called_more_often_is_not_a_longer_trace() {
    let head = [&STEP[..], &[("norm", 10.0); 5]].concat();
    let diff = diff(&sandbox(trace(&STEP, 10, 1.0), trace(&head, 10, 1.0)));
    assert_eq!((&diff["cause"], &diff["kernels"][0]["name"]), (&json!("kernels"), &json!("norm")));
}

#[test]
fn a_folder_adds_up_its_ranks_and_skips_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.write("base", trace(&STEP, 10, 1.0));
    for name in ["rank_0/a.json.gz", "rank_1/a.json.gz", "rank_1/capture_graph.json.gz"] {
        sandbox.write(&format!("head/{name}"), gzip(&trace(&STEP, 10, 1.0)));
    }
    sandbox.write("head/frontend.json", trace(&[], 0, 0.0));
    sandbox.write("head/notes.txt", "two ranks");
    assert_eq!(diff(&sandbox)["length_ratio"], 2.0);

    let whole = gzip(&trace(&STEP, 10, 1.0));
    sandbox.write("head/rank_2/a.json.gz", &whole[..whole.len() - 20]);
    sandbox.run("profile diff base head").exits(2).says("rank_2");
}

const STATS: &str = "\"Name\",\"Calls\",\"TotalDurationNs\",\"AverageNs\"\n\
                     \"add(float*, int) [clone .kd]\",2,3000,1.5e+03\n\n";
const DISPATCHES: &str = "\"Kind\",\"Agent_Id\",\"Kernel_Name\",\"Start_Timestamp\",\"End_Timestamp\"\n\
    \"KERNEL_DISPATCH\",\"Agent 1\",\"add(float*, int)\",18819330200000001,18819330200001001\n\
    \"KERNEL_DISPATCH\",\"Agent 1\",\"add(float*, int)\",18819330200000501,18819330200002501\n";

#[test]
fn every_rocprof_file_of_a_run_gives_the_same_totals() {
    let v1 = "Index,KernelName,gpu-id,BeginNs,EndNs\n0,\"add(float*, int).kd\",8,0,1000\n\
              1,\"add(float*, int).kd\",8,1000,3000\n";
    let spreadsheet = "\u{feff}Run 7\r\n\r\nNAME;Calls;Total Duration (ns)\r\n;;\r\nadd(float*, int);2;3.000\r\nTotal;2;3.000\r\n";
    let expected = json!([{"name": "add(float*, int)", "base_us": 3.0, "head_us": 3.0, "base_calls": 2.0, "head_calls": 2.0}]);
    for head in [DISPATCHES, v1, spreadsheet] {
        assert_eq!(diff(&sandbox(STATS, head))["kernels"], expected, "{head}");
    }
}

#[test]
fn a_rocprof_folder_is_counted_once() {
    let sandbox = Sandbox::new();
    sandbox.write("base/1_kernel_stats.csv", STATS);
    sandbox.write("base/1_hip_api_stats.csv", STATS.replace("add", "hipMalloc"));
    sandbox.write("head/1_kernel_stats.csv", STATS);
    sandbox.write("head/1_kernel_trace.csv", DISPATCHES);
    let total = sandbox.run("profile diff base head --same-work --format json").exits(0).json();
    assert_eq!(
        (&total["total"]["base_us"], &total["total"]["head_us"]),
        (&json!(3.0), &json!(3.0))
    );
    let activity = &sandbox.run("profile diff head head --format json").json()["activity"]["head"];
    assert_eq!(activity["busy_us"], 2.5);
}

#[test]
fn vulkan_timings_are_grouped_over_shapes_and_blocks() {
    let base = "[main] load: 3 x 4 layers\nVulkan Timings:\nMUL_MAT f16 m=8 k=8: 4 x 2.5 us\n\
                RMS_NORM(8,1,1,1): 4 x 1 us\nTotal time: 14 us.\n";
    let head = "Vulkan Timings:\r\nMUL_MAT f16 m=8 k=64: 1 x 1000 us = 1e+03 us (4.2 GFLOPS/s)\r\n\
                MUL_MAT f16 m=8 k=96: 1 x 5 us = 5 us\r\nRMS_NORM(8,1,1,1): 2 x 1 us = 2 us\r\n";
    // As PowerShell redirects it.
    let head = format!("\u{feff}{head}{head}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    assert_eq!(
        diff(&sandbox(base, head))["operations"][0],
        json!({"name": "MUL_MAT f16", "base_us": 10.0, "head_us": 2010.0, "base_calls": 4.0, "head_calls": 4.0})
    );
}

#[test]
fn what_is_not_a_kernel_profile_is_refused_with_its_cause() {
    let good = trace(&STEP, 2, 1.0);
    for (head, cause) in [
        ("", "no GPU kernels in head"),
        (&trace(&[], 0, 0.0), "no GPU kernels in head"),
        (&good[..good.len() / 2], "breaks off"),
        (&good.replace("100.0", "-100.0"), "cannot have taken -100 µs"),
        (&good.replace("100.0", "fast"), "is not valid"),
        ("Name,Calls,TotalDurationNs\nhipMalloc,1,5\n", "host calls such as `hipMalloc`"),
        ("Name,Calls,TotalDurationNs\r\nadd,1,5\r\nmul,1,2.6E+09\n", "line 3: `2.6E+09`"),
        ("Name,Calls,TotalDurationNs\nadd<1,2,3>,1,5\n", "quote names"),
    ] {
        sandbox(&good, head).run("profile diff base head").exits(2).says(cause);
    }
    Sandbox::new().run("profile diff here there").exits(2).says("cannot read here");
}
