//! The load generator: prompts, the streaming client and serving metrics.

use std::time::Duration;

use crate::model::{Failure, Measurement, Serving};

/// A server to put load on.
#[derive(Clone, Debug)]
pub struct Target {
    /// Without `/v1`.
    pub url: String,
    /// Asked of the server where absent.
    pub model: Option<String>,
    pub api_key: Option<String>,
    /// Whether it takes token ids for a prompt. Found by trying where absent.
    pub token_ids: Option<bool>,
    /// Added to every request's body.
    pub extra_body: serde_json::Map<String, serde_json::Value>,
    /// With no token on any stream for this long, the server counts as hung.
    pub stall_timeout: Duration,
    /// For per-GPU figures.
    pub gpus: Option<u32>,
}

/// What has been learned about one server: its model's name and how to make prompts for it.
pub struct Client {}

impl Client {
    /// Succeeds once the server has answered a real completion.
    pub async fn connect(_target: Target) -> Result<Self, Failure> {
        todo!()
    }

    /// `every_gap` asks for ITL from every chunk of every stream, as a gate on it needs.
    pub async fn measure(
        &mut self,
        _load: &Serving,
        _every_gap: bool,
    ) -> Result<Measurement, Failure> {
        todo!()
    }
}
