//! The quick start's model: its publisher's safetensors, converted once to a Q8_0 GGUF.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use half::bf16;
use itertools::Itertools;
use safetensors::SafeTensors;
use serde::Deserialize;

use super::gguf::{self, Tensor, Value};
use super::{cache, download, hub};
use crate::suite::{HubFile, HubModel};

pub const MODEL: HubModel = HubModel {
    repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
    file: HubFile::Unnamed,
    revision: "main",
};
const COMMIT: &str = "12fd25f77366fa6b3b4b768ec3050bf629380bac";
const FILES: [(&str, &str); 4] = [
    ("config.json", "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a"),
    ("tokenizer.json", "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"),
    ("tokenizer_config.json", "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df"),
    ("model.safetensors", "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"),
];
const GGUF: &str = "SmolLM2-135M-Instruct-Q8_0.gguf";

/// Each layer's tensors, in GGUF's words and in those of Transformers.
const LAYER: [(&str, &str); 9] = [
    ("attn_norm", "input_layernorm"),
    ("attn_q", "self_attn.q_proj"),
    ("attn_k", "self_attn.k_proj"),
    ("attn_v", "self_attn.v_proj"),
    ("attn_output", "self_attn.o_proj"),
    ("ffn_norm", "post_attention_layernorm"),
    ("ffn_gate", "mlp.gate_proj"),
    ("ffn_up", "mlp.up_proj"),
    ("ffn_down", "mlp.down_proj"),
];

#[derive(Deserialize)]
struct Config {
    num_hidden_layers: u32,
    max_position_embeddings: u32,
    hidden_size: u32,
    intermediate_size: u32,
    vocab_size: u32,
    num_attention_heads: u32,
    num_key_value_heads: u32,
    rms_norm_eps: f32,
    rope_theta: f32,
    bos_token_id: u32,
    eos_token_id: u32,
}

#[derive(Deserialize)]
struct Tokenizer {
    added_tokens: Vec<AddedToken>,
    model: Bpe,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, u32>,
    merges: Vec<String>,
}

#[derive(Deserialize)]
struct Chat {
    chat_template: String,
}

pub async fn install() -> Result<PathBuf> {
    let folder = cache::once("models", "smollm2-135m-instruct", async |site| {
        let mut files: [PathBuf; 4] = Default::default();
        for (file, (name, sha256)) in files.iter_mut().zip(FILES) {
            let url = hub::url(&format!("{}/resolve/{COMMIT}/{name}", MODEL.repository));
            *file = download::fetch(&url, None, sha256, &site.downloads).await?;
        }
        cache::slowly("Converting the model to GGUF", move || {
            convert(&files, &site.staging.join(GGUF))
        })
        .await
    });
    Ok(folder.await?.join(GGUF))
}

fn convert([config, tokenizer, chat, weights]: &[PathBuf; 4], output: &Path) -> Result<()> {
    let config: Config = serde_json::from_slice(&fs::read(config)?)?;
    let tokenizer = serde_json::from_slice(&fs::read(tokenizer)?)?;
    let chat = serde_json::from_slice(&fs::read(chat)?)?;
    let tensors = tensors(&config, &SafeTensors::deserialize(&fs::read(weights)?)?)?;
    let mut file = File::create(output)?;
    gguf::write(&mut file, &metadata(&config, tokenizer, chat), &tensors)?;
    Ok(file.sync_all()?)
}

fn metadata(config: &Config, tokenizer: Tokenizer, chat: Chat) -> Vec<(&'static str, Value)> {
    const NORMAL: i32 = 1;
    const CONTROL: i32 = 3;
    const MOSTLY_Q8_0: u32 = 7;
    let is_added = |id| tokenizer.added_tokens.iter().any(|token| token.id == id);
    let types =
        (0..config.vocab_size).map(|id| if is_added(id) { CONTROL } else { NORMAL }).collect();
    let tokens =
        tokenizer.model.vocab.into_iter().sorted_by_key(|(_, id)| *id).map(|(token, _)| token);
    vec![
        ("general.architecture", Value::Text("llama".into())),
        ("general.name", Value::Text(MODEL.repository.into())),
        ("general.license", Value::Text("apache-2.0".into())),
        ("general.file_type", Value::U32(MOSTLY_Q8_0)),
        ("general.quantization_version", Value::U32(2)),
        ("llama.block_count", Value::U32(config.num_hidden_layers)),
        ("llama.context_length", Value::U32(config.max_position_embeddings)),
        ("llama.embedding_length", Value::U32(config.hidden_size)),
        ("llama.feed_forward_length", Value::U32(config.intermediate_size)),
        ("llama.vocab_size", Value::U32(config.vocab_size)),
        ("llama.attention.head_count", Value::U32(config.num_attention_heads)),
        ("llama.attention.head_count_kv", Value::U32(config.num_key_value_heads)),
        ("llama.attention.layer_norm_rms_epsilon", Value::F32(config.rms_norm_eps)),
        ("llama.rope.freq_base", Value::F32(config.rope_theta)),
        ("llama.rope.dimension_count", Value::U32(config.head_size())),
        ("tokenizer.ggml.model", Value::Text("gpt2".into())),
        ("tokenizer.ggml.pre", Value::Text("smollm".into())),
        ("tokenizer.ggml.tokens", Value::Texts(tokens.collect())),
        ("tokenizer.ggml.token_type", Value::I32s(types)),
        ("tokenizer.ggml.merges", Value::Texts(tokenizer.model.merges)),
        ("tokenizer.ggml.bos_token_id", Value::U32(config.bos_token_id)),
        ("tokenizer.ggml.eos_token_id", Value::U32(config.eos_token_id)),
        ("tokenizer.ggml.add_bos_token", Value::Bool(false)),
        ("tokenizer.chat_template", Value::Text(chat.chat_template)),
    ]
}

/// The output layer is tied to the embeddings, so it has no tensor.
fn tensors(config: &Config, weights: &SafeTensors) -> Result<Vec<Tensor>> {
    let ends =
        [("token_embd".into(), "embed_tokens".into()), ("output_norm".into(), "norm".into())];
    let layers = (0..config.num_hidden_layers).cartesian_product(LAYER);
    let layers = layers
        .map(|(n, (ours, theirs))| (format!("blk.{n}.{ours}"), format!("layers.{n}.{theirs}")));
    let convert = |(ours, theirs): (String, String)| {
        let source = weights.tensor(&format!("model.{theirs}.weight"))?;
        let (pairs, _) = source.data().as_chunks();
        let mut values = pairs.iter().map(|pair| bf16::from_le_bytes(*pair).to_f32()).collect_vec();
        if ours.ends_with("attn_q") || ours.ends_with("attn_k") {
            values = interleave(&values, config.head_size() as usize, source.shape()[1]);
        }
        let encode = if source.shape().len() == 1 { Tensor::f32 } else { Tensor::q8_0 };
        Ok(encode(format!("{ours}.weight"), source.shape(), &values))
    };
    ends.into_iter().chain(layers).map(convert).collect()
}

/// Transformers rotates each row of a head with the one half a head on; ggml rotates neighbours.
fn interleave(values: &[f32], head_rows: usize, columns: usize) -> Vec<f32> {
    let rows = values.chunks(head_rows * columns).flat_map(|head| {
        let (first, second) = head.split_at(head.len() / 2);
        first.chunks(columns).interleave(second.chunks(columns))
    });
    rows.collect_vec().concat()
}

impl Config {
    fn head_size(&self) -> u32 {
        self.hidden_size / self.num_attention_heads
    }
}
