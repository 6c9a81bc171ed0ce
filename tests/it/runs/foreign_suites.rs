//! ATOM's catalog and ROCm/cvs configs as suites.

use serde_json::json;

use super::*;

fn catalog() -> Value {
    json!({
        "default_scenarios": [
            {"isl": 1024, "osl": 1024, "concurrency": [4, 256, 512]},
            {"isl": 8192, "osl": 1024, "concurrency": [4], "random_range_ratio": 1.0},
        ],
        "models": [{
            "display": "Big", "path": "org/big", "prefix": "big", "runner": "gpu-8", "env_vars": "A=1\nB=x=y",
            "config": {"tp": 8, "trust_remote_code": true, "extra_args": "--quant '{\"a\": 1}'"},
            "variants": [
                {"label": "", "suffix": ""},
                {"label": "MTP3", "extra_args": "--method mtp", "bench_args": "--use-chat-template", "conc_min": 256, "conc_max": 512},
            ],
        }],
    })
}

fn cvs(change: impl FnOnce(&mut Value, &mut Value)) -> Finished {
    with_cvs(change).run("plan c.json --format json")
}

fn with_cvs(change: impl FnOnce(&mut Value, &mut Value)) -> Sandbox {
    let mut config = json!({
        "schema_version": 1, "framework": "atom", "gpu_arch": "mi355x",
        "paths": {"shared_fs": "/srv", "models_dir": "{shared_fs}/models"},
        "model": {"id": "org/big"},
        "container": {"image": "rocm/atom-dev:pinned", "runtime": {"args": {"volumes": ["{models_dir}:/models"]}}},
        "roles": {"server": {"atom_args": ["-tp", "8"]}},
        "params": {"driver": "atom", "num_prompts": "200"},
        "sweep": {
            "sequence_combinations": [{"name": "short", "isl": "1024", "osl": "512"}, {"name": "unused", "isl": "1", "osl": "1"}],
            "runs": [{"combo": "short", "concurrency": 16}],
        },
    });
    let mut cell = json!({
        "client.per_gpu_throughput": {"kind": "min_tok_s", "value": 900},
        "client.mean_tpot_ms": {"kind": "within", "value": 20, "tolerance_pct": 50},
        "client.p95_tpot_ms": {"kind": "max_ms", "value": 35},
        "client.mean_ttft_ms": {"kind": "max_ms", "value": 1_000_000},
        "client.success_rate": {"kind": "min", "value": 0},
    });
    change(&mut config, &mut cell);
    let sandbox = Sandbox::new();
    sandbox.write("c.json", config.to_string());
    sandbox.write(
        "c_threshold.json",
        json!({"_comment": "", "ISL=1024,OSL=512,TP=8,CONC=16": cell}).to_string(),
    );
    sandbox
}

#[test]
fn a_catalog_plans_with_atom_s_own_arguments_and_so_does_its_yaml() {
    let sandbox = Sandbox::new();
    sandbox.write("models.json", catalog().to_string());
    let plan = sandbox.run("plan models.json --format json").exits(0).json();
    let levels: Vec<_> =
        configs(&plan).iter().map(|config| config["concurrency"].as_u64().unwrap()).collect();
    assert_eq!(levels, [4, 256, 4, 256, 512]);
    let last = &plan["configs"][4];
    assert_eq!(last["model"], "Big MTP3");
    assert_eq!(
        last["args"],
        json!([
            "--kv_cache_dtype",
            "fp8",
            "-tp",
            "8",
            "--trust-remote-code",
            "--quant",
            "{\"a\": 1}",
            "--method",
            "mtp"
        ])
    );
    assert_eq!(
        (&last["load"]["chat_template"], &plan["configs"][2]["load"]["range_ratio"]),
        (&json!(true), &json!(1.0))
    );

    sandbox.write(
        "suite.yaml",
        sandbox.run("plan models.json --format yaml").exits(0).says("B: x=y").stdout,
    );
    assert_eq!(sandbox.run("plan suite.yaml --format json").exits(0).json(), plan);
}

#[test]
fn what_a_catalog_asks_beyond_that_is_refused_by_name() {
    for (key, value, named) in
        [("bench_args", "--request-rate 2", "--request-rate"), ("nodes", "2", "`nodes`")]
    {
        let (sandbox, mut catalog) = (Sandbox::new(), catalog());
        catalog["models"][0]["variants"][1][key] = value.into();
        sandbox.write("models.json", catalog.to_string());
        sandbox.run("plan models.json").exits(2).says("`Big`").says(named);
    }
}

#[test]
fn a_cvs_config_enforces_its_tiers_records_the_rest_and_skips_placeholders() {
    let plan = cvs(|_, _| {}).exits(0).json();
    assert_eq!(
        (configs(&plan).len(), &plan["configs"][0]["load"]["num_prompts"]),
        (1, &json!(200))
    );
    let expected = json!([
        {"metric": "mean_tpot_ms", "min": 10.0, "max": 30.0, "enforce": true},
        {"metric": "total_token_throughput_per_gpu", "min": 900.0, "enforce": true},
        {"metric": "p95_tpot_ms", "max": 35.0, "enforce": false},
    ]);
    assert_eq!(plan["configs"][0]["gates"], expected);
    let recorded = cvs(|config, _| config["enforce_thresholds"] = false.into()).exits(0);
    assert!(!recorded.stdout.contains(r#""enforce":true"#));
}

#[test]
fn what_a_cvs_config_asks_beyond_that_is_refused_by_name() {
    cvs(|config, _| config["params"]["nnodes"] = "2".into()).exits(2).says("`nnodes: 2`");
    cvs(|config, _| config["params"]["request_rate"] = "5".into())
        .exits(2)
        .says("`request_rate: 5`");
    cvs(|config, _| config["container"]["image"] = "<changeme>".into()).exits(2).says("<changeme>");
    cvs(|config, _| config["sweep"]["runs"][0]["concurrency"] = 32.into())
        .exits(2)
        .says("CONC=32` has none");
    cvs(|_, cell| cell["gpu.power"] = json!({"kind": "max", "value": 5}))
        .exits(2)
        .says("`gpu.power`");
    cvs(|_, cell| cell["client.failed"] = json!({"kind": "min_ratio", "value": 5}))
        .exits(2)
        .says("`min_ratio`");
}

#[test]
fn a_cvs_config_for_vllm_keeps_vllm_s_lengths_and_cvs_s_flags() {
    for (ratio, isl, osl, range_ratio) in [("0.8", 1844, 922, 0.1111), ("0", 1024, 512, 1.0)] {
        let sandbox = with_cvs(|config, _| {
            config["container"]["image"] = "<changeme>".into();
            config["params"] = json!({"driver": "vllm", "random_range_ratio": ratio});
            config["roles"]["server"] =
                json!({"serve_args": {"block-size": 16}, "env": {"CVS_GPU_MEMORY_UTIL": "0.9"}});
        });
        let plan = sandbox.run("plan c.json --image vllm:1 --format json").exits(0).json();
        let config = &plan["configs"][0];
        assert_eq!([&config["isl"], &config["osl"]], [isl, osl]);
        assert_eq!(config["load"]["range_ratio"], range_ratio);
        assert_eq!(config["gates"].as_array().unwrap().len(), 3);
        let args: Vec<String> = serde_json::from_value(config["args"].clone()).unwrap();
        assert_eq!(
            args[4..].join(" "),
            "--block-size 16 --no-enable-prefix-caching --enforce-eager --gpu-memory-utilization 0.9"
        );
    }
}
