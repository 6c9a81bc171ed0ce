//! Replies to figures, by the definitions of ATOM's `benchmark_serving`.

use std::time::Duration;

use itertools::Itertools;

use super::closed_loop::Round;
use super::speculation::Acceptance;
use super::stream::Reply;
use crate::model::{Measurement, Metric};

/// A latency figure is named `{statistic}_{timing}_ms`.
pub const TIMINGS: [&str; 4] = ["ttft", "tpot", "itl", "e2el"];
pub const STATISTICS: [&str; 6] = ["mean", "median", "std", "p90", "p95", "p99"];

/// A client's delay matters above this, and above [`LAG_SHARE`] of mean TTFT.
const LAG_MS: f64 = 5.0;
const LAG_SHARE: f64 = 0.01;
/// Of all decoding time.
const DOUBT_SHARE: f64 = 0.002;

pub struct Summary {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Under `benchmark_serving`'s names. What could not be measured is absent.
    pub figures: Vec<(String, f64)>,
    /// The figures that are metrics.
    pub measurement: Measurement,
}

impl Summary {
    pub(super) fn new(
        round: &Round,
        acceptance: Acceptance,
        gpus: Option<u32>,
        with_warmup: Duration,
    ) -> Self {
        let replies = &round.replies;
        let total =
            |count: fn(&Reply) -> u32| replies.iter().map(count).map(u64::from).sum::<u64>();
        let input_tokens = total(|reply| reply.prompt_tokens);
        let output_tokens = total(|reply| reply.output_tokens);
        let seconds = round.duration.as_secs_f64();
        let output_rate = output_tokens as f64 / seconds;
        let total_rate = (input_tokens + output_tokens) as f64 / seconds;
        let per_gpu = |rate: f64| gpus.map(|gpus| rate / f64::from(gpus));
        let busy: Duration = replies.iter().map(|reply| reply.e2el).sum();

        let rates = [
            ("duration", Some(seconds)),
            ("concurrency", Some(busy.as_secs_f64() / seconds)),
            (Metric::RequestThroughput.name(), Some(replies.len() as f64 / seconds)),
            (Metric::OutputThroughput.name(), Some(output_rate)),
            (Metric::TotalThroughput.name(), Some(total_rate)),
            (Metric::OutputThroughputPerGpu.name(), per_gpu(output_rate)),
            (Metric::TotalThroughputPerGpu.name(), per_gpu(total_rate)),
            (Metric::AcceptLength.name(), acceptance.length),
            (Metric::AcceptanceRate.name(), acceptance.rate),
        ];
        let rates = rates.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        let figures =
            rates.chain(latencies(replies)).filter(|(_, it)| it.is_finite()).collect_vec();

        let metrics = figures.iter().filter_map(|(name, it)| Some((Metric::from_name(name)?, *it)));
        // One failed request fails the whole config, so a summary never has any.
        let metrics = metrics.chain([(Metric::SuccessRate, 1.0), (Metric::FailedRequests, 0.0)]);
        let measurement = Measurement {
            metrics: metrics.collect(),
            seconds: Some(with_warmup.as_secs_f64()),
            caveat: caveat(round),
            ..Measurement::default()
        };
        Self { input_tokens, output_tokens, figures, measurement }
    }

    pub fn figure(&self, name: &str) -> Option<f64> {
        self.figures.iter().find(|(it, _)| it == name).map(|(_, value)| *value)
    }
}

fn latencies(replies: &[Reply]) -> impl Iterator<Item = (String, f64)> {
    // A reply that came in one chunk says nothing about decoding.
    let decoded = replies.iter().filter(|reply| reply.chunks > 1 && reply.output_tokens > 1);
    let tpot = |reply: &Reply| ms(reply.e2el - reply.ttft) / f64::from(reply.output_tokens - 1);
    let described = [
        describe(replies.iter().map(|reply| ms(reply.ttft)).collect()),
        describe(decoded.map(tpot).collect()),
        describe(replies.iter().flat_map(|reply| &reply.gaps_ms).copied().collect()),
        describe(replies.iter().map(|reply| ms(reply.e2el)).collect()),
    ];
    TIMINGS.into_iter().zip(described).flat_map(|(timing, values)| {
        let names = STATISTICS.map(|statistic| format!("{statistic}_{timing}_ms"));
        names.into_iter().zip(values.into_iter().flatten())
    })
}

/// The [`STATISTICS`], as NumPy computes them. Gaps come by the million, hence `f32` too.
fn describe<T: Copy + Into<f64>>(mut values: Vec<T>) -> Option<[f64; 6]> {
    let last = values.len().checked_sub(1)?;
    values.sort_unstable_by(|&a, &b| a.into().total_cmp(&b.into()));
    let percentile = |percent: f64| {
        let rank = last as f64 * percent / 100.0;
        let [below, above] = [rank.floor(), rank.ceil()].map(|rank| values[rank as usize].into());
        below + (above - below) * rank.fract()
    };
    let mean_of = |term: &dyn Fn(f64) -> f64| {
        values.iter().map(|&value| term(value.into())).sum::<f64>() / values.len() as f64
    };
    let mean = mean_of(&|value| value);
    let deviation = mean_of(&|value| (value - mean).powi(2)).sqrt();
    Some([mean, percentile(50.0), deviation, percentile(90.0), percentile(95.0), percentile(99.0)])
}

fn caveat(round: &Round) -> Option<String> {
    let total = |time: fn(&Reply) -> Duration| ms(round.replies.iter().map(time).sum());
    let mean_ttft = total(|reply| reply.ttft) / round.replies.len() as f64;
    let lag = round.lag.mean_ms();
    let doubt = total(|reply| reply.doubt) / total(|reply| reply.e2el - reply.ttft);
    if lag > LAG_MS.max(LAG_SHARE * mean_ttft) {
        Some(format!(
            "the client lagged by {lag:.0} ms on average, which latencies include; it needs more CPU"
        ))
    } else if doubt > DOUBT_SHARE {
        Some(format!(
            "the client lagged at the end of some streams, so TPOT may be up to {:.1}% too high",
            100.0 * doubt
        ))
    } else {
        None
    }
}

fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(ttft: u64, e2el: u64, output_tokens: u32, gaps_ms: &[f32]) -> Reply {
        Reply {
            ttft: Duration::from_millis(ttft),
            e2el: Duration::from_millis(e2el),
            prompt_tokens: 100,
            output_tokens,
            chunks: gaps_ms.len() as u32 + 1,
            gaps_ms: gaps_ms.to_vec(),
            ..Reply::default()
        }
    }

    fn summarize(replies: Vec<Reply>) -> Summary {
        let round = Round { replies, duration: Duration::from_secs(2), lag: Default::default() };
        Summary::new(&round, Acceptance::default(), Some(2), Duration::from_secs(3))
    }

    #[test]
    fn figures_follow_benchmark_serving() {
        let summary = summarize(vec![
            reply(100, 140, 5, &[10.0, 30.0]),
            reply(200, 260, 4, &[60.0]),
            reply(600, 600, 1, &[]),
        ]);
        for (name, expected) in [
            ("output_throughput", 5.0),
            ("total_token_throughput_per_gpu", 77.5),
            ("request_throughput", 1.5),
            ("concurrency", 0.5),
            ("mean_ttft_ms", 300.0),
            ("p90_ttft_ms", 520.0),
            ("mean_tpot_ms", 15.0),
            ("std_tpot_ms", 5.0),
            ("median_itl_ms", 30.0),
            ("p99_e2el_ms", 593.2),
        ] {
            assert!((summary.figure(name).unwrap() - expected).abs() < 1e-9, "{name}");
        }
        assert_eq!(summary.measurement.caveat, None);
    }

    #[test]
    fn a_reply_in_one_chunk_has_no_tpot_rather_than_zero() {
        let metrics = summarize(vec![reply(100, 100, 50, &[])]).measurement.metrics;
        assert!(!metrics.contains_key(&Metric::MeanTpot) && !metrics.contains_key(&Metric::P99Itl));
    }

    #[test]
    fn a_missed_ending_is_a_caveat() {
        let late = Reply { doubt: Duration::from_millis(10), ..reply(0, 1000, 3, &[1.0, 1.0]) };
        assert!(summarize(vec![late]).measurement.caveat.unwrap().contains("1.0% too high"));
    }
}
