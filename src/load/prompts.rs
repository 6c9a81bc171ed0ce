//! Random prompts of a given length, made with no tokenizer: the server's `usage.prompt_tokens`
//! tells what a prompt costs. Their content is never seeded, so no cache has seen it.

use std::sync::LazyLock;

use itertools::Itertools;

use super::server::Server;
use crate::model::Failure;

/// Inside every vocabulary in use, and clear of the special tokens at either end.
const IDS: std::ops::RangeInclusive<u32> = 1000..=29_999;
/// Common enough to be one token nearly everywhere. As all have four letters, they also cost alike
/// to a tokenizer that goes by characters.
static WORDS: LazyLock<Vec<&str>> =
    LazyLock::new(|| include_str!("words.txt").split_whitespace().collect());
/// Fits the smallest context in use.
const WORDS_PER_PROBE: usize = 150;
/// Finding one costly word takes up to eight requests, so past this many extra tokens in all,
/// costs are averaged instead.
const MOST_WEEDS: f64 = 32.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Completions,
    /// The server wraps the prompt in the model's chat template.
    Chat,
}

/// A prompt, as JSON.
pub struct Prompt(pub String);

pub struct Prompts {
    pub route: Route,
    /// What prompts are drawn from: words, or token ids where there are none.
    words: Option<Vec<&'static str>>,
    tokens_per_piece: f64,
    /// Tokens that the server adds: a BOS, or the chat template.
    overhead: f64,
}

pub fn greeting() -> Prompt {
    text(Route::Completions, draw(&WORDS, 4))
}

impl Prompts {
    pub async fn learn(server: &Server, route: Route) -> Result<Self, Failure> {
        if route == Route::Completions
            && server.target.token_ids != Some(false)
            && let Some(prompts) = Self::learn_ids(server).await
        {
            return Ok(prompts);
        }
        Self::learn_words(server, route).await
    }

    pub fn check_room(&self, isl: u32) -> Result<(), Failure> {
        if self.route == Route::Chat && f64::from(isl) <= self.overhead {
            return Err(Failure::new(format!(
                "the chat template takes {:.0} tokens, which leaves no room in an ISL of {isl}",
                self.overhead
            )));
        }
        Ok(())
    }

    /// A prompt that the server will count as `tokens`.
    pub fn make(&self, tokens: u32) -> Prompt {
        let pieces = (f64::from(tokens) - self.overhead) / self.tokens_per_piece;
        let pieces = pieces.round().max(1.0) as usize;
        match &self.words {
            Some(words) => text(self.route, draw(words, pieces)),
            None => ids(random_ids(pieces)),
        }
    }

    /// Whatever goes wrong here, text remains.
    async fn learn_ids(server: &Server) -> Option<Self> {
        let (route, length) = (Route::Completions, 16);
        let probe = ids(random_ids(length - 1).chain([*IDS.end()]));
        let overhead = server.count_tokens(route, &probe).await.ok()? - length as f64;
        let is_bos_or_eos = (0.0..=2.0).contains(&overhead);
        is_bos_or_eos.then_some(Self { route, words: None, tokens_per_piece: 1.0, overhead })
    }

    async fn learn_words(server: &Server, route: Route) -> Result<Self, Failure> {
        let count = async |words: &[&str]| {
            server.count_tokens(route, &text(route, words.iter().copied())).await
        };
        let mut words = WORDS.clone();
        fastrand::shuffle(&mut words);

        // One word, alone and repeated, tells the server's additions from the word's own cost.
        let anchor = words.remove(0);
        let once = count(&[anchor]).await?;
        let overhead = once - (count(&[anchor; 33]).await? - once) / 32.0;

        let mut groups = Vec::new();
        for group in words.chunks(WORDS_PER_PROBE) {
            groups.push((group, count(group).await? - overhead));
        }
        let total: f64 = groups.iter().map(|(_, tokens)| tokens).sum();
        if total < 1.0 {
            return Err(Failure::new(
                "the server's usage.prompt_tokens does not grow with the prompt, \
                 so prompts of a given length cannot be made",
            ));
        }
        if !(0.0..=MOST_WEEDS).contains(&(total - words.len() as f64)) {
            let tokens_per_piece = total / words.len() as f64;
            return Ok(Self { route, words: Some(words), tokens_per_piece, overhead });
        }

        // Halve each group that costs too much, until the words of several tokens stand alone.
        let mut single_tokens = Vec::new();
        while let Some((group, tokens)) = groups.pop() {
            if tokens < group.len() as f64 + 0.5 {
                single_tokens.extend(group);
            } else if group.len() > 1 {
                let (left, right) = group.split_at(group.len() / 2);
                let right_tokens = count(right).await? - overhead;
                groups.extend([(left, tokens - right_tokens), (right, right_tokens)]);
            }
        }
        Ok(Self { route, words: Some(single_tokens), tokens_per_piece: 1.0, overhead })
    }
}

fn draw<'a>(words: &[&'a str], count: usize) -> impl Iterator<Item = &'a str> {
    let mut rng = fastrand::Rng::new();
    (0..count).map(move |_| words[rng.usize(..words.len())])
}

fn random_ids(count: usize) -> impl Iterator<Item = u32> {
    let mut rng = fastrand::Rng::new();
    (0..count).map(move |_| rng.u32(IDS))
}

/// A word is one token only with a space before it. Chat templates trim that space from the first,
/// so there a fixed word leads.
fn text<'a>(route: Route, words: impl Iterator<Item = &'a str>) -> Prompt {
    let mut json = String::from(if route == Route::Chat { "\"Continue" } else { "\"" });
    json.extend(words.flat_map(|word| [" ", word]));
    Prompt(json + "\"")
}

fn ids(ids: impl Iterator<Item = u32>) -> Prompt {
    Prompt(serde_json::to_string(&ids.collect_vec()).expect("numbers are JSON"))
}
