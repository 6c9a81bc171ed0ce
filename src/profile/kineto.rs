//! PyTorch's traces: Chrome's trace event JSON, read one event at a time.

use std::borrow::Cow;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::tally::Tally;
use crate::model::KernelTable;

/// Small enough to stay in the processor's cache.
const CHUNK_BYTES: usize = 256 << 10;
const MOST_VALUE_BYTES: usize = 16 << 20;

/// Most events are not kernels, so their fields are left unparsed until one is. Names stay bytes:
/// PyTorch writes control characters and broken UTF-8 into those of host events.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(default, borrow)]
    cat: Cow<'a, [u8]>,
    #[serde(default, borrow)]
    name: Cow<'a, [u8]>,
    /// For a kernel, its GPU.
    pid: Option<&'a RawValue>,
    ts: Option<&'a RawValue>,
    dur: Option<&'a RawValue>,
}

pub fn read(source: impl Read) -> Result<KernelTable> {
    let mut json = Json { source, buffer: Vec::new(), at: 0, dropped: 0 };
    let mut tally = Tally::default();
    let mut events = |json: &mut Json<_>| {
        json.list(*b"[]", |json| {
            json.value(|text| {
                let (event, length) = parse::<Event>(text)?;
                Ok((event.add_to(&mut tally), length))
            })?
        })
    };
    if json.peek()? == b'[' {
        events(&mut json)?;
    } else {
        json.list(*b"{}", |json| {
            let key: String = json.value(|text| parse(text))?;
            json.expect(b':')?;
            match key.as_str() {
                "traceEvents" => events(json),
                _ => json.value(|text| parse(text)).map(|IgnoredAny| ()),
            }
        })?;
    }
    // Reading on to the end is what makes gzip verify its checksum.
    std::io::copy(&mut json.source, &mut std::io::sink())?;
    Ok(tally.finish())
}

impl Event<'_> {
    fn add_to(&self, tally: &mut Tally) -> Result<()> {
        if !self.cat.eq_ignore_ascii_case(b"kernel") {
            return Ok(());
        }
        let name = String::from_utf8_lossy(&self.name);
        let time = |field, value: Option<&RawValue>| {
            value
                .and_then(|value| value.get().trim_matches('"').parse::<f64>().ok())
                .with_context(|| format!("the kernel `{name:.80}` has no number for `{field}`"))
        };
        let gpu = self.pid.map_or("", RawValue::get);
        tally.launch(&name, gpu, time("ts", self.ts)?, time("dur", self.dur)?)
    }
}

/// The value that `text` starts with, and its length in bytes.
fn parse<'a, T: Deserialize<'a>>(text: &'a [u8]) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    let value = values.next().expect("callers skip white space")?;
    // With nothing after it, a number may go on in the next chunk.
    match values.byte_offset() {
        length if length < text.len() => Ok((value, length)),
        _ => serde_json::from_slice(b""),
    }
}

/// Walks the outer levels of a JSON text, and hands whole values to serde_json as slices, which it
/// parses several times as fast as a reader.
struct Json<R> {
    source: R,
    buffer: Vec<u8>,
    at: usize,
    /// How many bytes came before the buffer.
    dropped: usize,
}

impl<R: Read> Json<R> {
    fn list(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        while self.peek()? != close {
            item(self)?;
            if self.peek()? != close {
                self.expect(b',')?;
            }
        }
        self.expect(close)
    }

    fn value<T>(
        &mut self,
        mut parse: impl FnMut(&[u8]) -> serde_json::Result<(T, usize)>,
    ) -> Result<T> {
        self.peek()?;
        loop {
            let error = match parse(&self.buffer[self.at..]) {
                Ok((value, length)) => {
                    self.at += length;
                    return Ok(value);
                }
                Err(error) => error,
            };
            // A value that is cut off in the middle of a number fails as bad syntax.
            let too_long = self.buffer.len() - self.at >= MOST_VALUE_BYTES;
            if too_long || !self.refill()? {
                let place = self.place();
                ensure!(error.is_eof(), "the JSON value at byte {place} is not valid: {error}");
                ensure!(!too_long, "the JSON value at byte {place} is over the limit of 16 MiB");
                return self.cut_short();
            }
        }
    }

    fn expect(&mut self, byte: u8) -> Result<()> {
        let found = self.peek()? == byte;
        ensure!(found, "not valid JSON: expected `{}` at byte {}", char::from(byte), self.place());
        self.at += 1;
        Ok(())
    }

    /// Skips white space.
    fn peek(&mut self) -> Result<u8> {
        loop {
            self.at = self.buffer.len() - self.buffer[self.at..].trim_ascii_start().len();
            if let Some(byte) = self.buffer.get(self.at) {
                return Ok(*byte);
            }
            if !self.refill()? {
                return self.cut_short();
            }
        }
    }

    /// False at the end of the source.
    fn refill(&mut self) -> Result<bool> {
        self.buffer.drain(..self.at);
        self.dropped += std::mem::take(&mut self.at);
        let wanted = self.buffer.len().max(CHUNK_BYTES);
        self.buffer.reserve_exact(wanted);
        Ok(self.source.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)? > 0)
    }

    fn place(&self) -> usize {
        self.dropped + self.at
    }

    fn cut_short<T>(&self) -> Result<T> {
        let length = self.dropped + self.buffer.len();
        bail!("the trace breaks off after {length} bytes; was the profiler still writing it?")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_byte_may_fall_on_the_edge_of_a_chunk() {
        let rest = r#""version": -12.5e1, "traceEvents": [
            {"cat": "cpu_op", "name": "a\"]}", "ts": -1.5, "args": {"cat": "kernel", "n": [1.5]}},
            {"name": "gemm\u003cé>", "cat": "kernel", "pid": 2, "ts": 10.25, "dur": 1.5e1}]}"#;
        for cut in 0..rest.len() {
            let padding = "x".repeat(CHUNK_BYTES - cut - r#"{"":0,"#.len());
            let table = read(format!(r#"{{"{padding}":0,{rest}"#).as_bytes()).unwrap();
            let [kernel] = &table.kernels[..] else { panic!("{cut}: {table:?}") };
            assert_eq!((&*kernel.name, kernel.calls, kernel.total_us), ("gemm<é>", 1.0, 15.0));
        }
    }

    #[test]
    fn a_trace_that_is_cut_anywhere_is_refused() {
        let trace = r#"{"traceEvents": [{"cat": "kernel", "name": "k", "ts": 1.5, "dur": 2}]}"#;
        assert!((0..trace.len()).all(|length| read(&trace.as_bytes()[..length]).is_err()));
    }

    #[test]
    fn an_endless_value_is_refused() {
        let error = read(br#"{"traceEvents":[{"name":""#.chain(std::io::repeat(b'x'))).unwrap_err();
        assert!(error.to_string().contains("limit of 16 MiB"), "{error}");
    }
}
