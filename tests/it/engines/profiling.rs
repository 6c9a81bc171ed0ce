//! The profiled pass, which is never the timed one.

use super::*;

fn profiled(engine: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    write_suite(
        &sandbox,
        &format!("engine: {{{engine}}}\nsweep: {TWO_CONFIGS}\nmodels: [{{name: m, path: a/b}}]"),
    );
    sandbox
}

#[test]
fn atom_is_profiled_through_its_routes_on_a_start_of_its_own() {
    let sandbox = profiled("kind: atom, binary: SCRIPTED, args: --dialect atom --journal JOURNAL");
    run(&sandbox).exits(0);
    assert!(!arguments(&sandbox).contains("--torch-profiler-dir"));
    assert_eq!((events(&sandbox, "start").len(), events(&sandbox, "stop_profile").len()), (2, 1));
    let store = contents(&sandbox, "baselines");
    assert_has(&store, "paged_attention_kernel");
    assert_has(&store, "\"traces/m-1/rank_0/");
}

#[test]
fn a_wrapper_gets_time_to_write_its_trace() {
    let sandbox = profiled(
        "kind: custom, command: 'SCRIPTED --port {port}', profile: {wrapper: 'tracer {traces}'}",
    );
    let body = r#"folder=$1; shift; trap : TERM; "$@"; sleep 0.3
printf '"Name","Calls","TotalDurationNs","AverageNs","Percentage"\n"wrapped_gemm",4,8000,2000,100\n' > "$folder/1_kernel_stats.csv""#;
    script(&sandbox, "tracer", body);
    run(&sandbox).exits(0);
    assert_has(&contents(&sandbox, "baselines"), "wrapped_gemm");
}

#[test]
fn vulkan_timings_are_read_from_the_log() {
    let sandbox = profiled(
        "kind: custom, command: 'server {port}', profile: {env: {GGML_VK_PERF_LOGGER: 1}, log: true}",
    );
    let body = r#"[ -z "$GGML_VK_PERF_LOGGER" ] ||
printf '%s\n' ---------------- 'Vulkan Timings:' 'SOFT_MAX: 2 x 5 us = 10 us' 'Total time: 10 us.' >&2
exec SCRIPTED --port "$1""#;
    script(&sandbox, "server", body);
    run(&sandbox).exits(0);
    assert_has(&contents(&sandbox, "baselines"), "SOFT_MAX");
}

#[test]
fn a_profiler_that_leaves_no_trace_costs_no_result() {
    let sandbox =
        profiled("kind: custom, command: 'SCRIPTED --port {port}', profile: {wrapper: env}");
    run(&sandbox).exits(0).says("left no trace");
}
