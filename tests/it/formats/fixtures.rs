//! Files as other tools write them.

use serde_json::{Value, json};

pub const HISTORY: &str = "\
timestamp,commit,engine,model,isl,osl,concurrency,output_throughput,mean_tpot_ms,gpu,rocm
2026-01-13T01:00:00Z,aaa111,atom,Big MTP3,1024,1024,4,1500.25,6.5,MI355X,7.2.2
2026-01-13T01:00:00Z,aaa111,atom,Big MTP3,1024,1024,8,2900.5,7.25,MI355X,7.2.2
2026-01-14T01:00:00Z,aaa111,atom,Big MTP3,1024,1024,4,1498.75,6.5,Radeon,7.2.3
2026-01-14T01:00:00Z,aaa111,atom,Big MTP3,1024,1024,8,0,0,Radeon,7.2.3
";

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// What ATOM's client writes, which has no lengths.
pub fn atom_result(more: Value) -> Value {
    let result = json!({
        "date": "20260113-010000", "backend": "vllm", "model_id": "maker/Big-V1", "best_of": 1,
        "num_prompts": 40, "completed": 40, "request_rate": "inf", "max_concurrency": 4,
        "concurrency": 3.9, "total_input_tokens": 36800, "total_output_tokens": 36900,
        "output_throughput": 612.345_678_9, "mean_tpot_ms": 6.25, "mean_ttft_ms": 80.5,
        "accept_length": null, "acceptance_rate": null,
    });
    with(result, more)
}

/// One line of SGLang's, with Python's bare `Infinity`.
pub fn sglang_line(throughput: f64) -> String {
    let result = json!({
        "backend": "sglang", "dataset_name": "random", "request_rate": "BARE", "max_concurrency": 8,
        "random_input_len": 512, "random_output_len": 128, "random_range_ratio": 0.0,
        "completed": 100, "total_output_tokens_retokenized": 6000, "output_throughput": throughput,
        "total_throughput": 5.0 * throughput, "mean_e2e_latency_ms": 350.5, "tag": "NaN",
        "server_info": {"api_key": "hunter2", "decode": [{"model_path": "maker/Small", "api_key": "hunter2"}]},
    });
    result.to_string().replace("\"BARE\"", "Infinity") + "\n"
}

pub fn serving_block(concurrency: u32, throughput: f64) -> String {
    format!(
        "Maximum request concurrency: {concurrency}
============ Serving Benchmark Result ============
Successful requests:                     40
Total input tokens:                      36800
Total generated tokens:                  36900
Output token throughput (tok/s):         {throughput:.2}
Peak output token throughput (tok/s):    9999.00
---------------Time to First Token----------------
Mean TTFT (ms):                          80.50
==================================================
"
    )
}

/// Rows of backend, test and speed.
pub fn llama_table(rows: &[(&str, &str, f64)]) -> String {
    let rows = rows.iter().map(|(backend, test, speed)| {
        let deviation = speed / 200.0;
        format!("| toy 7B Q4_K - Medium | 3.50 GiB | 6.70 B | {backend} | 99 | {test} | {speed:.2} ± {deviation:.2} |\n")
    });
    "| model | size | params | backend | ngl | test | t/s |\n| --- | --: | --: | --- | --: | --: | --: |\n".to_owned()
        + &rows.collect::<String>()
}

pub fn llama_record(more: Value) -> Value {
    let record = json!({
        "build_commit": "abc1234", "gpu_info": "Toy GPU, Toy GPU", "backends": "ROCm",
        "model_filename": "/models/toy.gguf", "model_type": "toy 7B Q4_K - Medium", "n_ubatch": 512,
        "n_threads": 8, "n_gpu_layers": 99, "flash_attn": false, "use_mmap": true, "n_prompt": 512,
        "n_gen": 0, "n_depth": 0, "test_time": "2026-01-13T01:00:00Z", "avg_ts": 1000.0, "stddev_ts": 5.0,
    });
    with(record, more)
}

/// Rows of parameters and microseconds.
pub fn ops_console(rows: &[(&str, f64)]) -> String {
    let rows = rows.iter().map(|(parameters, time)| {
        format!("  MUL_MAT({parameters}):   2000 runs - {time:8.2} us/run - 117.44 MFLOP/run - \x1b[1;34m  2.35 TFLOPS\x1b[0m\n")
    });
    "Backend 1/2: ROCm0\n  Device description: Toy GPU\n\n".to_owned()
        + &rows.collect::<String>()
        + "  ADD(type=q9,ne=[1,1]): not supported\n  Backend ROCm0: OK\nBackend 2/2: CPU\n  Skipping CPU backend\n"
}

pub const BEFORE_AND_AFTER: &str = "\
| GPU | Model | Microbatch size | FlashAttention | Test | t/s master | t/s faster | Speedup |
|:--|:--|--:|:--|:--|--:|--:|--:|
| RX 7900 XTX | toy 7B Q4_K_M | 8 | Yes | pp512@d4096 | 200.00 | 201.00 | 1.01 |
| RX 7900 XTX | toy 7B Q4_K_M | 64 | Yes | pp512@d4096 | 400.00 | 600.00 | 1.50 |
";

pub const KERNELS_BEFORE_AND_AFTER: &str = "\
| Backend | GGML op | Op parameters | GFLOPS master | GFLOPS faster | Speedup |
|:--|:--|:--|--:|--:|--:|
| ROCm0 | MUL_MAT | m=16,bs=[1,1] | 500.00 | 250.00 | 0.50 |
| ROCm0 | MUL_MAT | m=32,bs=[1,1] | 700.00 | 702.00 | 1.00 |
| ROCm0 | MUL_MAT | m=64,bs=[1,1] | N/A | 900.00 | nan |
";

pub const ATOM_ISSUE: &str = "\
| Model | ISL/OSL | Conc | Tput (cur) | Tput (base) | Δ% | TPOT (cur) | TPOT (base) | Δ% |
|---|---|---|---|---|---|---|---|---|
| Big MTP3 | 1024/1024 | 4 | 480.0 | 600.0 | **-20.0%** | 7.50 | 6.00 | 25.0% |
| Big | 8192/1024 | 16 | 1050.0 | 1000.0 | 5.0% | 13.30 | 14.00 | -5.0% |
";
