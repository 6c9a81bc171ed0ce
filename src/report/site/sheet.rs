//! One HTML page in the making: its frame, its figures, and the runs that their points refer to.

use std::collections::HashMap;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use plotters::style::RGBColor;
use serde::Serialize;
use sha2::{Digest, Sha256};
use strum::VariantArray;

use super::Links;
use crate::model::{RunInfo, short_commit};
use crate::report::figures::time;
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
    links: &'a Links,
    runs: Vec<RunNote>,
    run_indices: HashMap<String, usize>,
}

#[derive(Serialize)]
struct RunNote {
    commit: String,
    time: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_url: Option<String>,
}

impl<'a> Sheet<'a> {
    pub fn new(links: &'a Links) -> Self {
        Self { links, runs: Vec::new(), run_indices: HashMap::new() }
    }

    /// Charts under a heading, or nothing if there are none.
    pub fn section<'c>(
        &mut self,
        heading: &str,
        key: &[&str],
        charts: impl IntoIterator<Item = Chart<'c>>,
    ) -> Markup {
        let figures = Vec::from_iter(charts.into_iter().map(|chart| self.figure(&chart, None)));
        html! {
            @if !figures.is_empty() {
                h2 { (heading) }
                @if !key.is_empty() { p.key { (key.join(" ")) } }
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
        let tips = chart.tips.iter().zip(places);
        let tips =
            tips.map(|(tip, (x, y))| (x, y, &tip.text, tip.run.map(|run| self.index_of(run))));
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
                    #runs { (data(&self.runs)) }
                    script { (PreEscaped(SCRIPT)) }
                }
            }
        };
        page.into_string()
    }

    fn index_of(&mut self, run: &RunInfo) -> usize {
        if let Some(index) = self.run_indices.get(&run.id) {
            return *index;
        }
        self.run_indices.insert(run.id.clone(), self.runs.len());
        self.runs.push(RunNote {
            commit: short_commit(&run.commit).to_owned(),
            time: time(run.timestamp),
            subject: run.subject.clone(),
            commit_url: self.links.commit(&run.commit).as_deref().and_then(safe_url),
            run_url: run.url.as_deref().and_then(safe_url),
        });
        self.runs.len() - 1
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
