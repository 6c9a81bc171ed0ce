//! One HTML page in the making: its frame, its figures, and what their points have to say.

use std::collections::HashMap;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use plotters::style::RGBColor;
use serde::Serialize;
use sha2::{Digest, Sha256};
use strum::VariantArray;

use crate::model::{RunInfo, short_commit};
use crate::report::figures::time;
use crate::report::github::Links;
use crate::report::plots::{Chart, Ink, svg};
use crate::report::safe_url;

/// Every page starts with this, which tells it from a page that someone else wrote.
pub const SIGNATURE: &str = r#"<!DOCTYPE html><html lang="en" data-generator="perfhound">"#;

const SCRIPT: &str = include_str!("script.js");

/// The browser itself sees to it that nothing is loaded and no other script runs.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let hash = BASE64_STANDARD.encode(Sha256::digest(SCRIPT));
    format!(
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{hash}'"
    )
});

/// Plots are drawn in their colours for white; these rules hand each over to the theme.
static STYLE: LazyLock<String> = LazyLock::new(|| {
    let themed = Ink::VARIANTS.iter().flat_map(|ink| {
        let RGBColor(red, green, blue) = ink.color();
        ["fill", "stroke"].map(|part| {
            format!("[{part}=\"#{red:02X}{green:02X}{blue:02X}\"] {{ {part}: var(--{ink}); }}\n")
        })
    });
    [include_str!("style.css").to_owned()].into_iter().chain(themed).collect()
});

pub struct Sheet<'a> {
    links: Option<&'a Links>,
    notes: Vec<Note>,
    /// By the run's id and the tip's further lines, joined.
    note_indices: HashMap<String, usize>,
}

/// What a tip says below its first line. The points of one run mostly share one.
#[derive(Serialize)]
struct Note {
    lines: Vec<String>,
    links: Vec<(&'static str, String)>,
}

impl<'a> Sheet<'a> {
    pub fn new(links: Option<&'a Links>) -> Self {
        Self { links, notes: Vec::new(), note_indices: HashMap::new() }
    }

    /// Charts under a heading, or nothing if there are none.
    pub fn section<'c>(
        &mut self,
        heading: &str,
        key: &str,
        charts: impl IntoIterator<Item = Chart<'c>>,
    ) -> Markup {
        let figures = Vec::from_iter(charts.into_iter().map(|chart| self.figure(&chart, None)));
        html! {
            @if !figures.is_empty() {
                h2 { (heading) }
                @if !key.is_empty() { p.key { (key) } }
                .figures { @for figure in figures { (figure) } }
            }
        }
    }

    /// A chart under its title, which may link to a page.
    pub fn figure(&mut self, chart: &Chart, href: Option<&str>) -> Markup {
        html! {
            figure.card data-name=(chart.title) {
                figcaption { a href=[href] { (chart.title) } }
                (self.plot(chart))
            }
        }
    }

    pub fn plot(&mut self, chart: &Chart) -> Markup {
        let (picture, places) = svg(chart);
        let tips = chart.tips.iter().zip(places).map(|(tip, (x, y))| {
            let (first, further) = tip.text.split_once('\n').unwrap_or((&tip.text, ""));
            (x, y, first, self.note(tip.run, further))
        });
        let label = format!("{}: {} against {}", chart.title, chart.y.title, chart.x.title);
        html! {
            .plot tabindex="0" role="img" aria-label=(label) { (PreEscaped(picture)) (data(&Vec::from_iter(tips))) }
        }
    }

    pub fn finish(self, title: &str, navigation: Markup, body: Markup) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" data-generator="perfhound" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(*POLICY);
                    title { (title) " · perfhound" }
                    link rel="icon" href="data:,";
                    style { (PreEscaped(&*STYLE)) }
                }
                body {
                    header { nav { b { "perfhound" } (navigation) } }
                    main { (body) }
                    #tip role="status" hidden {}
                    #notes { (data(&self.notes)) }
                    script { (PreEscaped(SCRIPT)) }
                }
            }
        };
        page.into_string()
    }

    fn note(&mut self, run: Option<&RunInfo>, further: &str) -> usize {
        let key = [run.map_or("", |run| &run.id), further].join("\n");
        *self.note_indices.entry(key).or_insert_with(|| {
            let mut note =
                Note { lines: further.lines().map(String::from).collect(), links: Vec::new() };
            if let Some(run) = run {
                note.lines.push(format!("{} · {}", short_commit(&run.commit), time(run.timestamp)));
                note.lines.extend(run.subject.clone());
                let links = [
                    ("Commit", self.links.and_then(|links| links.commit(&run.commit))),
                    ("Run and artifacts", run.url.clone()),
                ];
                note.links.extend(
                    links.into_iter().filter_map(|(name, url)| Some((name, safe_url(&url?)?))),
                );
            }
            self.notes.push(note);
            self.notes.len() - 1
        })
    }
}

/// The controls that hide what does not match. They act on all of the page that has a `data-name`.
pub fn filter(example: &str, more: Markup) -> Markup {
    html! {
        .filter {
            input #filter type="search" aria-label="Filter" placeholder={ "Filter, such as " (example) };
            (more)
        }
        p #nothing .key hidden { "Nothing matches the filter." }
    }
}

/// JSON for the page's script. Without a `<`, nothing in it can end its element.
fn data(value: &impl Serialize) -> Markup {
    let json = serde_json::to_string(value).expect("lists of text and numbers are valid JSON");
    html! { script type="application/json" { (PreEscaped(json.replace('<', r"\u003c"))) } }
}
