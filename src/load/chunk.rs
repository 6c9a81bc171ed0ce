//! One event of a completion's stream, in any engine's dialect.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use sse_core::MessageEvent;

#[derive(Deserialize)]
pub struct Chunk<'a> {
    #[serde(borrow)]
    pub choices: Option<Vec<Choice<'a>>>,
    pub usage: Option<Usage>,
    pub timings: Option<Timings>,
    error: Option<IgnoredAny>,
    object: Option<&'a str>,
}

/// Text stays raw, as only its presence matters.
#[derive(Deserialize)]
pub struct Choice<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    role: Option<IgnoredAny>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    reasoning_content: Option<&'a RawValue>,
    #[serde(borrow)]
    reasoning: Option<&'a RawValue>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Usage {
    pub prompt_tokens: Option<u32>,
    pub completion_tokens: Option<u32>,
}

/// llama.cpp's account of speculative decoding.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Timings {
    pub draft_n: u32,
    pub draft_n_accepted: u32,
}

impl<'a> Chunk<'a> {
    /// Nothing for an event that only keeps the connection alive.
    pub fn parse(event: &'a MessageEvent) -> Result<Option<Self>, String> {
        let data = &event.data;
        if data.is_empty() || event.event == "ping" {
            return Ok(None);
        }
        let chunk = serde_json::from_str::<Self>(data);
        let is_error = |chunk: &Self| chunk.error.is_some() || chunk.object == Some("error");
        if event.event == "error" || chunk.as_ref().is_ok_and(is_error) {
            return Err(format!(
                "the server sent an error inside the stream: {}",
                message_in(data)
            ));
        }
        chunk.map(Some).map_err(|error| format!("cannot read a chunk ({error}): {data}"))
    }
}

impl Choice<'_> {
    pub fn has_text(&self) -> bool {
        let delta =
            self.delta.iter().flat_map(|it| [it.content, it.reasoning_content, it.reasoning]);
        delta.chain([self.text]).flatten().any(|text| text.get() != r#""""#)
    }

    pub fn announces_role(&self) -> bool {
        self.delta.as_ref().is_some_and(|delta| delta.role.is_some())
    }

    pub fn finish_reason(&self) -> Option<&str> {
        self.finish_reason.as_deref().filter(|reason| !reason.is_empty())
    }
}

/// The words of an error body, wherever this engine puts them.
pub fn message_in(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = [&json["error"]["message"], &json["error"], &json["detail"], &json["message"]];
    places.into_iter().find_map(Value::as_str).unwrap_or(body).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_chunk(event: &'static str, data: &str) -> Result<bool, String> {
        let event = MessageEvent { event: event.into(), data: data.into(), last_event_id: None };
        Chunk::parse(&event).map(|chunk| chunk.is_some())
    }

    #[test]
    fn an_error_is_known_in_every_wording() {
        for (event, data) in [
            ("message", r#"{"error": {"message": "no memory", "code": 500}}"#),
            ("message", r#"{"choices": [{"text": "a"}], "error": "no memory"}"#),
            ("message", r#"{"object": "error", "message": "no memory"}"#),
            ("error", r#"{"detail": "no memory"}"#),
            ("error", "no memory"),
        ] {
            assert!(is_chunk(event, data).unwrap_err().ends_with("stream: no memory"), "{data}");
        }
    }

    #[test]
    fn only_what_keeps_a_connection_alive_is_passed_over() {
        assert_eq!(is_chunk("ping", "12:00"), Ok(false));
        assert_eq!(
            is_chunk("message", r#"{"choices": [{"text": "\ud83d"}], "error": null}"#),
            Ok(true)
        );
        assert!(is_chunk("message", r#"{"choices": [{"te"#).unwrap_err().contains("cannot read"));
    }
}
