//! What is measured, under `benchmark_serving`'s names.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Better {
    Higher,
    Lower,
}

/// The part that a metric plays in a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Speed itself. The leading metrics of one config move together.
    Lead,
    /// Judged on its own, against its own much wider noise.
    Latency,
    /// Recorded, shown and open to gates, but never judged against history.
    Context,
}

macro_rules! metrics {
    ($($variant:ident $name:literal $label:literal $unit:literal $better:ident $role:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        pub enum Metric {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Metric {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            /// As in JSON, CSV and suites.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// As in a table's heading.
            pub fn label(self) -> &'static str {
                match self { $(Self::$variant => $label),* }
            }

            pub fn unit(self) -> &'static str {
                match self { $(Self::$variant => $unit),* }
            }

            pub fn better(self) -> Better {
                match self { $(Self::$variant => Better::$better),* }
            }

            pub fn role(self) -> Role {
                match self { $(Self::$variant => Role::$role),* }
            }
        }
    };
}

// The first leading metric that a config has is its headline.
metrics! {
    OutputThroughput "output_throughput" "throughput" "tok/s" Higher Lead;
    TokensPerSecond "tokens_per_second" "speed" "tok/s" Higher Lead;
    TimePerRun "time_us" "time per run" "µs" Lower Lead;
    Tflops "tflops" "compute" "TFLOPS" Higher Lead;
    Bandwidth "bandwidth_gb_s" "bandwidth" "GB/s" Higher Lead;
    MeanTpot "mean_tpot_ms" "TPOT" "ms" Lower Lead;
    MeanTtft "mean_ttft_ms" "TTFT" "ms" Lower Latency;
    TotalThroughput "total_token_throughput" "total throughput" "tok/s" Higher Context;
    RequestThroughput "request_throughput" "request rate" "req/s" Higher Context;
    OutputThroughputPerGpu "output_throughput_per_gpu" "throughput per GPU" "tok/s" Higher Context;
    TotalThroughputPerGpu "total_token_throughput_per_gpu" "total throughput per GPU" "tok/s" Higher Context;
    MedianTtft "median_ttft_ms" "median TTFT" "ms" Lower Context;
    P90Ttft "p90_ttft_ms" "p90 TTFT" "ms" Lower Context;
    P95Ttft "p95_ttft_ms" "p95 TTFT" "ms" Lower Context;
    P99Ttft "p99_ttft_ms" "p99 TTFT" "ms" Lower Latency;
    MedianTpot "median_tpot_ms" "median TPOT" "ms" Lower Context;
    P90Tpot "p90_tpot_ms" "p90 TPOT" "ms" Lower Context;
    P95Tpot "p95_tpot_ms" "p95 TPOT" "ms" Lower Context;
    P99Tpot "p99_tpot_ms" "p99 TPOT" "ms" Lower Latency;
    MeanItl "mean_itl_ms" "ITL" "ms" Lower Context;
    MedianItl "median_itl_ms" "median ITL" "ms" Lower Context;
    P90Itl "p90_itl_ms" "p90 ITL" "ms" Lower Context;
    P95Itl "p95_itl_ms" "p95 ITL" "ms" Lower Context;
    P99Itl "p99_itl_ms" "p99 ITL" "ms" Lower Latency;
    MeanE2el "mean_e2el_ms" "E2EL" "ms" Lower Context;
    MedianE2el "median_e2el_ms" "median E2EL" "ms" Lower Context;
    P90E2el "p90_e2el_ms" "p90 E2EL" "ms" Lower Context;
    P95E2el "p95_e2el_ms" "p95 E2EL" "ms" Lower Context;
    P99E2el "p99_e2el_ms" "p99 E2EL" "ms" Lower Context;
    AcceptLength "accept_length" "accept length" "tok/step" Higher Context;
    AcceptanceRate "acceptance_rate" "acceptance rate" "" Higher Context;
    SuccessRate "success_rate" "success rate" "" Higher Context;
    FailedRequests "failed" "failed requests" "" Lower Context;
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.label())
    }
}
