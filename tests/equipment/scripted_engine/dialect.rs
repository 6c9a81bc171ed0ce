//! How each engine words its stream.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Dialect {
    Atom,
    #[strum(serialize = "llama.cpp")]
    LlamaCpp,
    Vllm,
    Sglang,
}

pub const DONE: &str = "data: [DONE]\n\n";

/// The frames of one reply.
pub struct Frames {
    pub dialect: Dialect,
    pub chat: bool,
    pub model: String,
    pub include_usage: bool,
}

impl Frames {
    /// On the chat route, all but ATOM announce the role in a chunk that carries no token.
    pub fn role(&self) -> String {
        if !self.chat || self.dialect == Dialect::Atom {
            return String::new();
        }
        let delta = json!({"role": "assistant", "content": ""});
        frame(self.chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}])))
    }

    pub fn tokens(&self, count: usize) -> String {
        frame(self.text(count, None))
    }

    /// The last `count` tokens and all that follows them. Without `usage`, none is sent.
    pub fn ending(&self, count: usize, usage: Option<Value>, timings: Value) -> String {
        let usage_chunk = |usage| {
            let mut chunk = self.chunk(json!([]));
            chunk["usage"] = usage;
            chunk
        };
        let chunks = match self.dialect {
            Dialect::Atom => vec![
                Some(self.text(count, Some("max_tokens"))),
                Some(self.text(0, Some("stop"))),
                usage.map(usage_chunk),
            ],
            Dialect::LlamaCpp => {
                let mut last = self.text(0, Some("length"));
                last["usage"] = usage.into();
                last["timings"] = timings;
                vec![Some(self.text(count, None)), Some(last)]
            }
            Dialect::Vllm | Dialect::Sglang => vec![
                Some(self.text(count, Some("length"))),
                usage.filter(|_| self.include_usage).map(usage_chunk),
            ],
        };
        chunks.into_iter().flatten().map(frame).collect::<String>() + DONE
    }

    pub fn error(&self) -> String {
        let error = frame(json!({"error": {"message": "the KV cache is exhausted", "code": 500}}));
        if self.dialect == Dialect::LlamaCpp { error } else { error + DONE }
    }

    fn text(&self, tokens: usize, finish_reason: Option<&str>) -> Value {
        let text = " né".repeat(tokens);
        let mut choice = json!({"index": 0, "logprobs": null, "finish_reason": finish_reason});
        match (self.chat, tokens) {
            (true, 0) => choice["delta"] = json!({}),
            (true, _) => choice["delta"] = json!({"content": text}),
            (false, _) => choice["text"] = text.into(),
        }
        self.chunk(json!([choice]))
    }

    fn chunk(&self, choices: Value) -> Value {
        json!({
            "id": "cmpl-0123456789abcdef0123456789abcdef",
            "object": if self.chat { "chat.completion.chunk" } else { "text_completion" },
            "created": 1_790_000_000,
            "model": self.model,
            "choices": choices,
        })
    }
}

fn frame(chunk: Value) -> String {
    format!("data: {chunk}\n\n")
}
