//! Writes GGUF version 3, as ggml's `docs/gguf.md` specifies it.

use std::io::{self, Write};

use half::f16;

const ALIGNMENT: usize = 32;
const Q8_0_BLOCK: usize = 32;

pub enum Value {
    U32(u32),
    F32(f32),
    Bool(bool),
    Text(String),
    Texts(Vec<String>),
    I32s(Vec<i32>),
}

pub struct Tensor {
    name: String,
    /// Outermost first, as in PyTorch.
    shape: Vec<usize>,
    ggml_type: u32,
    data: Vec<u8>,
}

impl Tensor {
    pub fn f32(name: String, shape: &[usize], values: &[f32]) -> Self {
        let data = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        Self { name, shape: shape.into(), ggml_type: 0, data }
    }

    /// Each block is a scale and 32 signed bytes. Rows must be whole blocks.
    pub fn q8_0(name: String, shape: &[usize], values: &[f32]) -> Self {
        let mut data = Vec::new();
        for block in values.chunks_exact(Q8_0_BLOCK) {
            let scale = block.iter().fold(0.0, |largest, value| value.abs().max(largest)) / 127.0;
            let inverse = if scale == 0.0 { 0.0 } else { 1.0 / scale };
            data.extend(f16::from_f32(scale).to_le_bytes());
            data.extend(
                block.iter().map(|value| ((value * inverse).round() as i8).cast_unsigned()),
            );
        }
        Self { name, shape: shape.into(), ggml_type: 8, data }
    }
}

pub fn write(
    out: &mut impl Write,
    metadata: &[(&str, Value)],
    tensors: &[Tensor],
) -> io::Result<()> {
    let mut header = Header(b"GGUF".into());
    header.u32(3).size(tensors.len()).size(metadata.len());
    for (key, value) in metadata {
        header.text(key).value(value);
    }
    let mut offset = 0;
    for tensor in tensors {
        header.text(&tensor.name).u32(tensor.shape.len() as u32);
        tensor.shape.iter().rev().fold(&mut header, |header, length| header.size(*length));
        header.u32(tensor.ggml_type).size(offset);
        offset += tensor.data.len().next_multiple_of(ALIGNMENT);
    }
    for bytes in [&header.0].into_iter().chain(tensors.iter().map(|tensor| &tensor.data)) {
        out.write_all(bytes)?;
        out.write_all(&[0; ALIGNMENT][..bytes.len().next_multiple_of(ALIGNMENT) - bytes.len()])?;
    }
    Ok(())
}

struct Header(Vec<u8>);

impl Header {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend(bytes);
        self
    }

    fn u32(&mut self, number: u32) -> &mut Self {
        self.bytes(&number.to_le_bytes())
    }

    fn size(&mut self, size: usize) -> &mut Self {
        self.bytes(&(size as u64).to_le_bytes())
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.size(text.len()).bytes(text.as_bytes())
    }

    /// Each value follows the number of its type, and a list the type of its items too.
    fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::U32(number) => self.u32(4).u32(*number),
            Value::F32(number) => self.u32(6).bytes(&number.to_le_bytes()),
            Value::Bool(truth) => self.u32(7).bytes(&[u8::from(*truth)]),
            Value::Text(text) => self.u32(8).text(text),
            Value::Texts(texts) => texts
                .iter()
                .fold(self.u32(9).u32(8).size(texts.len()), |header, text| header.text(text)),
            Value::I32s(numbers) => {
                numbers.iter().fold(self.u32(9).u32(5).size(numbers.len()), |header, number| {
                    header.bytes(&number.to_le_bytes())
                })
            }
        }
    }
}
