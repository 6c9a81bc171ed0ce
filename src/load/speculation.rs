//! How well speculative decoding did, from wherever each engine tells it.

use serde_json::Value;

use super::server::Server;
use super::stream::Reply;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Acceptance {
    /// Tokens per decode step.
    pub length: Option<f64>,
    /// Accepted over drafted.
    pub rate: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Drafts {
    steps: f64,
    drafted: f64,
    accepted: f64,
}

/// What a server has counted since it started.
pub struct Counters {
    drafts: Option<Drafts>,
    /// All that SGLang gives, so earlier configs cannot be taken out.
    mean_length: Option<f64>,
}

impl Counters {
    pub async fn read(server: &Server) -> Self {
        let (atom, vllm, sglang) = tokio::join!(
            server.look_up_json("/debug/mtp_stats"),
            server.look_up("/metrics"),
            server.look_up_json("/server_info"),
        );
        let mean_length =
            |info: Value| info["internal_states"][0]["avg_spec_accept_length"].as_f64();
        Self {
            drafts: atom.as_ref().and_then(Drafts::of_atom).or_else(|| Drafts::of_vllm(&vllm?)),
            mean_length: sglang.and_then(mean_length),
        }
    }

    pub fn since(&self, before: &Self, replies: &[Reply]) -> Acceptance {
        let drafts = match (self.drafts, before.drafts) {
            (Some(now), Some(before)) => Drafts {
                steps: now.steps - before.steps,
                drafted: now.drafted - before.drafted,
                accepted: now.accepted - before.accepted,
            },
            _ => Drafts::of_llama_cpp(replies),
        };
        if drafts.steps > 0.0 && drafts.drafted > 0.0 {
            Acceptance {
                length: Some(1.0 + drafts.accepted / drafts.steps),
                rate: Some(drafts.accepted / drafts.drafted),
            }
        } else {
            Acceptance { length: self.mean_length, rate: None }
        }
    }
}

impl Drafts {
    fn of_atom(stats: &Value) -> Option<Self> {
        Some(Self {
            steps: stats["distribution"].as_object()?.values().filter_map(Value::as_f64).sum(),
            drafted: stats["total_draft_tokens"].as_f64()?,
            accepted: stats["total_accepted_tokens"].as_f64()?,
        })
    }

    /// Prometheus text, with a line for each data-parallel engine.
    fn of_vllm(metrics: &str) -> Option<Self> {
        let total = |counter: &str| {
            let name = format!("vllm:spec_decode_num_{counter}_total");
            let lines = metrics.lines().filter_map(|line| line.strip_prefix(&name));
            let values = lines.filter_map(|rest| rest.rsplit_once(' ')?.1.parse::<f64>().ok());
            values.reduce(|sum, value| sum + value)
        };
        Some(Self {
            steps: total("drafts")?,
            drafted: total("draft_tokens")?,
            accepted: total("accepted_tokens")?,
        })
    }

    /// After the first token, each step makes one of its own.
    fn of_llama_cpp(replies: &[Reply]) -> Self {
        let total =
            |count: fn(&Reply) -> u32| replies.iter().map(count).map(f64::from).sum::<f64>();
        let accepted = total(|reply| reply.timings.draft_n_accepted);
        Self {
            steps: total(|reply| reply.output_tokens - 1) - accepted,
            drafted: total(|reply| reply.timings.draft_n),
            accepted,
        }
    }
}
