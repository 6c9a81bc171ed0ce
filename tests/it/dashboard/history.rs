//! A store with one of everything that reports must show.

use std::sync::Arc;

use chrono::{DateTime, TimeDelta};
use perfhound::model::{
    Config, ConfigResult, Facts, Failure, KeptProfile, Kernel, KernelTable, Metric, Metrics,
    Origin, Outcome, Profile, Run, RunInfo, Setup, Value, fact,
};
use perfhound::store::Store;

use crate::support::Sandbox;

/// A model's name that a careless page, table or log would act on.
pub const HOSTILE: &str = "<script>document.title='pwned'</script> | @octocat ##[error]";
pub const NIGHTS: u32 = 30;
/// From this night on, ROCm is newer and the hostile model runs at 60% of its speed.
pub const FIRST_BAD: u32 = 24;

pub fn commit(night: u32) -> String {
    format!("c0ffee{night:02}{:032}", 0)
}

pub fn runs() -> Vec<Run> {
    let mut random = fastrand::Rng::with_seed(7);
    (0..NIGHTS).map(|night| run(night, &mut random)).collect()
}

pub fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let store = Store::open_or_create(&sandbox.path("baselines")).unwrap();
    for run in runs() {
        store.record(&run).unwrap();
    }
    sandbox
}

fn run(night: u32, random: &mut fastrand::Rng) -> Run {
    let time = DateTime::from_timestamp(1_780_000_000, 0).unwrap() + TimeDelta::days(night.into());
    let mut info = RunInfo::new(time, "test", &commit(night), Origin::Nightly, "rack");
    info.subject = Some("</script><img src=x onerror=alert(1)> (#12)".into());
    info.url = Some(format!("https://ci.example/runs/{night}"));
    info.suite_file = Some("suites/my nightly.yaml".into());
    let rocm = if night < FIRST_BAD { "7.2.2" } else { "7.2.3" };
    let environment =
        Facts::from([(fact::ROCM.into(), rocm.into()), (fact::GPU_COUNT.into(), "8".into())]);
    let setup = Arc::new(Setup { environment, ..Setup::default() });
    let measured = |metrics: Metrics| Outcome::Measured(vec![metrics.into()]);

    let mut results = Vec::new();
    for (model, noise) in [("Steady", 0.01), ("Jittery", 0.08), (HOSTILE, 0.01)] {
        for concurrency in [4, 16, 48] {
            let loss = if model == HOSTILE && night >= FIRST_BAD { 0.6 } else { 1.0 };
            let speed = 200.0 / f64::from(concurrency).sqrt() * loss * (1.0 + noise * random.f64());
            let outcome = match (model, concurrency, night + 1) {
                ("Steady", 16, NIGHTS) => Outcome::Missing,
                ("Steady", 48, NIGHTS) => Outcome::Failed(Failure {
                    cause: "the engine exited".into(),
                    log_tail: "\x1b[31mHIP out of memory\x1b[0m\n::error::<b>".into(),
                }),
                _ => measured(Metrics::from([
                    (Metric::OutputThroughput, speed * f64::from(concurrency)),
                    (Metric::MeanTpot, 1000.0 / speed),
                    (Metric::MeanTtft, 100.0 + 5.0 * random.f64()),
                ])),
            };
            results.push((Config::serving("atom", model, 1024, 1024, concurrency), outcome));
        }
    }
    for depth in [0, 4096, 16384] {
        let names = [("engine", "llama-bench"), ("model", "Small"), ("test", "tg128")];
        let dimensions = names.map(|(name, text)| (name, Value::from(text)));
        let speed = (100.0 + random.f64()) / (1.0 + f64::from(depth) / 20_000.0);
        let config = Config::new(dimensions.into_iter().chain([("depth", depth.into())]));
        results.push((config, measured(Metrics::from([(Metric::TokensPerSecond, speed)]))));
    }
    let result = |(config, outcome): (Config, Outcome)| {
        let is_profiled =
            config.model() == Some(HOSTILE) && (FIRST_BAD - 1..=FIRST_BAD).contains(&night);
        let profile = is_profiled.then(|| profile(night < FIRST_BAD));
        ConfigResult { profile, ..ConfigResult::new(config, setup.clone(), outcome) }
    };
    Run { info, results: results.into_iter().map(result).collect() }
}

fn profile(good: bool) -> KeptProfile {
    let kernel = |name: &str, total_us| Kernel { name: name.into(), calls: 100.0, total_us };
    let kernels = vec![
        kernel("paged_attention", if good { 5000.0 } else { 11_000.0 }),
        kernel("gemm", 4000.0),
    ];
    let table = KernelTable { kernels, activity: None };
    KeptProfile { good, pass: Arc::new(Profile { table, traces: Vec::new() }) }
}
