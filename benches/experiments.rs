//! Seeded simulations of `ab` and `bisect`, with noise drawn from a real history.
//!
//!     cargo bench --bench experiments -- HISTORY.csv

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use fastrand::Rng;
use itertools::Itertools;
use perfhound::model::{Config, Metric, Metrics, Policy};
use perfhound::stats::experiment::{Answer, Bisection, Decided, Ending, MOST_ROUNDS, Pair, Step};
use perfhound::stats::loss::{cost, value_at};
use perfhound::stats::robust::median;
use serde::Deserialize;

const METRICS: [Metric; 3] = [Metric::OutputThroughput, Metric::MeanTpot, Metric::MeanTtft];
const COMMITS: usize = 64;
/// A run with fewer configs of a model is somebody's experiment, not a nightly.
const LEAST_CONFIGS: usize = 6;
/// A night's noise is its distance from the median of this many nights on either side.
const NEIGHBOURS: usize = 3;
/// A night on which a whole sweep moved this much may be a real change, and is left out.
const SWEEP_MOVE: f64 = 0.03;
const LEAST_NIGHTS: usize = 10;

#[derive(Parser)]
struct Args {
    /// A history in the CSV form that `perfhound import` reads
    history: PathBuf,
    #[arg(long, default_value_t = 1000)]
    trials: u64,
    /// Trials are seeded with this number and those that follow it
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Cargo passes this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Deserialize)]
struct Row {
    timestamp: String,
    model: String,
    isl: u32,
    osl: u32,
    concurrency: u32,
    output_throughput: f64,
    mean_tpot_ms: f64,
    mean_ttft_ms: f64,
}

/// What one engine start added to the cost of each metric.
type Residual = [f64; 3];
/// The nights of one or more configs. The configs of a night stay together.
type Noise = Vec<Vec<Residual>>;
/// How a plain bisection makes one figure of its repeats.
type Summary = fn(Vec<f64>) -> Option<f64>;

fn main() -> Result<()> {
    let args = Args::parse();
    let rows: Vec<Row> = csv::Reader::from_path(&args.history)?.deserialize().try_collect()?;
    let (configs, sweeps) = noises(&rows);
    ensure!(!sweeps.is_empty(), "no model has {LEAST_NIGHTS} nights of {LEAST_CONFIGS} configs");
    let results = configs.iter().map(Vec::len).sum::<usize>();
    println!("{results} results of {} configs, and {} sweeps\n", configs.len(), sweeps.len());
    let seeds = || (args.seed..args.seed + args.trials).map(Rng::with_seed);
    let share = |count: usize| format!("{:5.1}%", 100.0 * count as f64 / args.trials as f64);
    let mean = |total: usize| total as f64 / args.trials as f64;

    println!("ab          loss   worse  better    same  cannot tell  mean rounds");
    let cases = [0.0, 0.03, 0.05, 0.1].map(|loss| ("one config", &configs, loss));
    for (name, pool, loss) in
        cases.into_iter().chain([0.0, 0.05].map(|it| ("a sweep", &sweeps, it)))
    {
        let trials = seeds().map(|mut rng| ab(&pool[rng.usize(..pool.len())], loss, &mut rng));
        let (answers, rounds): (Vec<_>, Vec<_>) = trials
            .map(|(pairs, decided)| {
                (Answer::of_all(&decided), pairs.iter().map(Pair::rounds).max())
            })
            .unzip();
        let shares = [Answer::Worse, Answer::Better, Answer::Same, Answer::CannotTell]
            .map(|answer| share(answers.iter().filter(|it| **it == answer).count()));
        let rounds = mean(rounds.into_iter().flatten().sum());
        println!("{name:10}  {:3.0}%  {}  {rounds:16.1}", 100.0 * loss, shares.join("  "));
    }

    println!("\n10% loss in one of {COMMITS} commits   right   wrong  mean measurements");
    let report = |name: &str, search: &dyn Fn(&mut Engine) -> Option<usize>| {
        let (mut right, mut wrong, mut starts) = (0, 0, 0);
        for mut rng in seeds() {
            let (noise, culprit) = (&configs[rng.usize(..configs.len())], rng.usize(1..=COMMITS));
            let mut engine = Engine { noise, culprit, rng, starts: 0 };
            let named = search(&mut engine);
            right += usize::from(named == Some(culprit));
            wrong += usize::from(named.is_some_and(|named| named != culprit));
            starts += engine.starts;
        }
        println!("{name:29}  {}  {}  {:17.1}", share(right), share(wrong), mean(starts));
    };
    report("bisect", &bisect);
    let summaries: [(&str, Summary); 3] = [
        ("median", median),
        ("mean", |costs| Some(costs.iter().sum::<f64>() / costs.len() as f64)),
        ("best", |costs| costs.into_iter().reduce(f64::min)),
    ];
    for ((name, summary), repeats) in
        summaries.into_iter().cartesian_product([1, 3, 5, 7, 9, 11, 15])
    {
        report(&format!("plain, {name} of {repeats}"), &|engine| plain(engine, repeats, summary));
    }
    Ok(())
}

/// Of each config alone, and of each model's sweep.
fn noises(rows: &[Row]) -> (Vec<Noise>, Vec<Noise>) {
    let values = |row: &Row| [row.output_throughput, row.mean_tpot_ms, row.mean_ttft_ms];
    let rows = rows.iter().filter(|row| values(row).iter().all(|value| *value > 0.0));
    let sizes = rows.clone().counts_by(|row| (&row.model, &row.timestamp));
    let nightly = rows.filter(|row| sizes[&(&row.model, &row.timestamp)] >= LEAST_CONFIGS);
    let mut nights = BTreeMap::<_, BTreeMap<_, Residual>>::new();
    for ((model, point), rows) in
        nightly.into_group_map_by(|row| (&row.model, (row.isl, row.osl, row.concurrency)))
    {
        for (at, row) in rows.iter().enumerate().filter(|_| rows.len() >= LEAST_NIGHTS) {
            let near =
                (0..rows.len()).filter(|other| (1..=NEIGHBOURS).contains(&other.abs_diff(at)));
            let residual = [0, 1, 2].map(|i| {
                let level = median(near.clone().map(|other| values(rows[other])[i]));
                cost(METRICS[i], values(row)[i] / level.expect("it has neighbours"))
            });
            nights.entry((model, &row.timestamp)).or_default().insert(point, residual);
        }
    }
    nights.retain(|_, night| {
        median(night.values().map(|it| it[0])).is_some_and(|it| it.abs() < SWEEP_MOVE)
    });

    let (mut configs, mut sweeps) = (BTreeMap::<_, Noise>::new(), BTreeMap::<_, Noise>::new());
    for ((model, _), night) in &nights {
        let points = night.keys().collect_vec();
        sweeps.entry((model, points)).or_default().push(night.values().copied().collect());
        for (point, residual) in night {
            configs.entry((model, point)).or_default().push(vec![*residual]);
        }
    }
    let long = |noise: &Noise| noise.len() >= LEAST_NIGHTS;
    (configs.into_values().filter(long).collect(), sweeps.into_values().filter(long).collect())
}

/// One engine start: a night drawn at random, with `loss` of the throughput taken away.
fn start(noise: &Noise, loss: f64, rng: &mut Rng) -> Vec<Metrics> {
    let metrics = |residual: &Residual| {
        let costs = METRICS.into_iter().zip(residual);
        costs.map(|(metric, cost)| (metric, value_at(metric, cost - (1.0 - loss).ln()))).collect()
    };
    noise[rng.usize(..noise.len())].iter().map(metrics).collect()
}

fn ab(noise: &Noise, loss: f64, rng: &mut Rng) -> (Vec<Pair>, Vec<Decided>) {
    let configs = noise[0].len();
    let mut pairs = vec![Pair::new(Config::serving("", "", 1, 1, 1), Policy::default()); configs];
    let mut decided = pairs.iter().map(|pair| pair.decide(configs)).collect_vec();
    for _ in 0..MOST_ROUNDS {
        let round = start(noise, 0.0, rng).into_iter().zip(start(noise, loss, rng));
        for ((pair, decided), (base, head)) in pairs.iter_mut().zip(&mut decided).zip(round) {
            if decided.answer == Answer::CannotTell {
                pair.base.push(base);
                pair.head.push(head);
                *decided = pair.decide(configs);
            }
        }
        if Answer::of_all(&decided) != Answer::CannotTell {
            break;
        }
    }
    (pairs, decided)
}

/// A history in which `culprit` lost 10%.
struct Engine<'a> {
    noise: &'a Noise,
    culprit: usize,
    rng: Rng,
    starts: usize,
}

impl Engine<'_> {
    const LOSS: f64 = 0.1;

    fn measure(&mut self, commit: usize, metric: Metric) -> f64 {
        self.starts += 1;
        let loss = if commit >= self.culprit { Self::LOSS } else { 0.0 };
        cost(metric, start(self.noise, loss, &mut self.rng)[0][&metric])
    }
}

fn bisect(engine: &mut Engine) -> Option<usize> {
    let (pairs, decided) = ab(engine.noise, Engine::LOSS, &mut engine.rng);
    engine.starts += 2 * pairs[0].rounds();
    let metric = decided[0].judged.tripped.filter(|_| decided[0].answer == Answer::Worse)?;
    let mut bisection = Bisection::new(COMMITS, &pairs[0], metric);
    loop {
        match bisection.next() {
            Step::Measure(commit) => bisection.record(commit, engine.measure(commit, metric)),
            Step::Stop(found) => {
                return (found.ending == Ending::Found).then(|| *found.suspects.end());
            }
        }
    }
}

/// Measures both ends, and then calls a commit slow if it is nearer to the slow end.
fn plain(engine: &mut Engine, repeats: usize, summary: Summary) -> Option<usize> {
    let mut level =
        |commit| summary((0..repeats).map(|_| engine.measure(commit, METRICS[0])).collect());
    let (mut good, mut bad) = (0, COMMITS);
    let cut = level(good)?.midpoint(level(bad)?);
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        if level(middle)? > cut { bad = middle } else { good = middle }
    }
    Some(bad)
}
