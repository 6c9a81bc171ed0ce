//! The reports of `ab` and `bisect`.

use itertools::Itertools;

use super::figures::{change, count, heading, noise, number, percent};
use super::judged::{self, Dimensions};
use super::{Block, Column, Document, Line, Span, Table, kernels};
use crate::stats::experiment::{
    AbResult, Answer, BisectResult, Ending, Probe, Revision, Search, Side,
};
use crate::stats::robust::median;
use crate::stats::{JudgedConfig, Verdict};

/// With more configs than this, those that are no worse and no better are folded away.
const MOST_UNFOLDED: usize = 20;
const SUSPECTS_NAMED: usize = 20;

/// Traces are linked to `artifacts`, where there is one.
pub fn ab(result: &AbResult, artifacts: Option<&str>) -> Document {
    let configs = &result.run.configs;
    let (verdict, answer, link) = match result.answer {
        Answer::Worse => (Verdict::Regressed, "Worse", " is worse than "),
        Answer::Better => (Verdict::Improved, "Better", " is better than "),
        Answer::Same => (Verdict::Ok, "Same", " is as fast as "),
        Answer::CannotTell => (Verdict::Suspect, "Cannot tell", " against "),
    };
    let AbResult { base, head, .. } = result;
    let sides = side("head", head, base).text(link).then(side("base", base, head));
    let scope = match result.run.count(verdict) {
        all if all == configs.len() || result.answer == Answer::CannotTell => {
            count(configs.len(), "config")
        }
        some => format!("{some} of {}", count(configs.len(), "config")),
    };
    let summary = Line::from(Span::Toned(verdict, answer.into())).text(": ").then(sides);
    let mut document = Document::default();
    document
        .paragraph(summary.text(format!(" on {scope}, after {}.", count(result.rounds, "round"))));
    document.append(changes(configs));
    if result.answer == Answer::CannotTell && result.run.count(Verdict::Failed) == 0 {
        let line = Line::from("More rounds narrow the intervals: raise ").code("--budget");
        document.paragraph(
            line.text(" or ")
                .code("--max-rounds")
                .text(", or choose configs with ")
                .code("--only")
                .text("."),
        );
    }
    if let Some(profiles) = &result.profiles {
        document.append(kernels::summary(&profiles.base, &profiles.head, artifacts));
        document.paragraph(Line::from("The profiles are of ").code(&profiles.config).text("."));
    }
    document
}

pub fn bisect(result: &BisectResult) -> Document {
    let mut document = Document::default();
    document.paragraph(conclusion(result));
    if result.culprit.is_none() && result.ending != Ending::Gradual {
        document.list(result.suspects.iter().take(SUSPECTS_NAMED).map(titled));
    }
    if let Some(image) = &result.check.head.in_image {
        let line = Line::from("Every revision ran in ").code(image);
        document.paragraph(line.text(", so a loss that came with an image would not show."));
    }
    if let Some(search) = &result.search {
        let starts = search.probes.iter().map(|probe| probe.values.len()).sum();
        let line = Line::from(format!("Searched {} on ", count(search.candidates, "revision")));
        document.paragraph(
            line.code(&search.config).text(format!(", with {}.", count(starts, "measurement"))),
        );
        document.table(probes(search, result.culprit.as_deref()));
        let skipped =
            search.probes.iter().filter_map(|probe| Some((probe, probe.failure.as_ref()?)));
        document.list(skipped.map(|(probe, failure)| {
            Line::default().code(&probe.revision).text(" failed: ").code(&failure.cause)
        }));
    }
    document.heading("Bad against good").append(changes(&result.check.run.configs));
    document
}

fn conclusion(result: &BisectResult) -> Line {
    let strong = |text: &str| Line::from(Span::Strong(text.into()));
    let (good, bad) = (&result.check.base.revision, &result.check.head.revision);
    // Rounded down, so that no search claims to be certain.
    let sure = percent((1000.0 * result.confidence).floor().min(999.0) / 10.0);
    match (result.ending, &result.suspects[..]) {
        (Ending::Found, [culprit]) => {
            strong("Culprit: ").then(titled(culprit)).text(format!(" ({sure} sure)."))
        }
        (Ending::Gradual, _) => strong("No single culprit.")
            .text(" The loss is real, but no revision was much slower than the one before it."),
        (ending, [first, .., last] | [first @ last]) => {
            let why = match ending {
                Ending::Broken => "The revisions that would split them do not build or start.",
                _ => {
                    "The budget ended first; after a --budget, the same command goes on from here."
                }
            };
            let line = strong("Not split.").text(format!(
                " The culprit is among {}, ",
                count(result.suspects.len(), "revision")
            ));
            line.code(first).text(" to ").code(last).text(format!(" ({sure} sure). {why}"))
        }
        (ending, []) => {
            let finding = match result.check.answer {
                _ if ending == Ending::NotMeasured => " could not be measured against ",
                _ if ending == Ending::OutOfBudget => {
                    " had not been shown, when the budget ended, to be worse than "
                }
                Answer::Better => " is better than ",
                Answer::Same => " is as fast as ",
                Answer::Worse | Answer::CannotTell => " was not shown to be worse than ",
            };
            let line = strong("Nothing to search.").text(" ").code(bad).text(finding).code(good);
            line.text(format!(", after {}.", count(result.check.rounds, "round")))
        }
    }
}

fn side(role: &str, side: &Side, other: &Side) -> Line {
    let mut line = match &side.revision {
        Revision::Suite => Line::from(role),
        revision => Line::from(format!("{role} ")).code(revision),
    };
    if let Some(image) = side.in_image.as_ref().filter(|_| side.in_image != other.in_image) {
        line = line.text(" in ").code(image);
    }
    match side.settings.is_empty() {
        true => line,
        false => line.text(" with ").code(side.settings.join(" ")),
    }
}

fn titled(revision: &Revision) -> Line {
    let line = Line::default().code(revision);
    revision.subject().into_iter().fold(line, |line, subject| line.text(" ").code(subject))
}

/// Each config's change with its interval, and then what failed.
fn changes(configs: &[JudgedConfig]) -> Document {
    let dimensions = Dimensions::of(configs.iter().map(|judged| &judged.config));
    let measured = configs.iter().filter(|judged| judged.verdict != Verdict::Failed);
    let (quiet, shown): (Vec<_>, Vec<_>) = judged::worst_first(measured)
        .into_iter()
        .partition(|judged| configs.len() > MOST_UNFOLDED && judged.verdict == Verdict::Ok);
    let mut document = Document::default();
    document.append(tables_by_metric(&dimensions, shown));
    if !quiet.is_empty() {
        let summary = format!("{} no worse", count(quiet.len(), "config")).into();
        let content = tables_by_metric(&dimensions, quiet);
        document.push(Block::Folded { summary, content });
    }
    let notes = configs.iter().flat_map(|judged| &judged.notes).sorted().dedup_with_count();
    let note = |(times, note)| format!("{}: {note}", count(times, "config")).into();
    document.list(notes.take(MOST_UNFOLDED).map(note));
    document.append(judged::failures(configs));
    document
}

fn tables_by_metric(dimensions: &Dimensions, configs: Vec<&JudgedConfig>) -> Document {
    let told = configs.into_iter().filter_map(|judged| Some((judged.telling()?.0, judged)));
    let mut document = Document::default();
    for (metric, configs) in told.into_group_map().into_iter().sorted_by_key(|(it, _)| *it) {
        document.paragraph(format!("{}:", heading(metric.label(), metric.unit())));
        document.table(change_table(dimensions, &configs));
    }
    document
}

fn change_table(dimensions: &Dimensions, configs: &[&JudgedConfig]) -> Table {
    let row = |judged: &&JudgedConfig| {
        let answer = match judged.verdict {
            Verdict::Regressed => "worse",
            Verdict::Improved => "better",
            Verdict::Ok => "no worse",
            _ => "not settled",
        };
        let figures = judged.telling().map(|(_, it)| {
            [
                it.baseline.map(number),
                Some(number(it.value)),
                it.change_pct.map(change),
                it.interval_pct.map(|(low, high)| format!("{} to {}", change(low), change(high))),
                it.noise_pct.map(noise),
            ]
        });
        let mut row = dimensions.cells(&judged.config);
        row.push(Span::Toned(judged.verdict, answer.into()).into());
        row.extend(figures.unwrap_or_default().map(|cell| Line::from(cell.unwrap_or_default())));
        row
    };
    let mut columns = dimensions.columns();
    columns.push(Column::text("Answer"));
    columns.extend([Column::figure("Base").optional(1), Column::figure("Head").optional(1)]);
    columns.extend([
        Column::figure("Change"),
        Column::figure("95% interval"),
        Column::figure("Noise").optional(2),
    ]);
    Table { columns, rows: configs.iter().map(row).collect() }
}

fn probes(search: &Search, culprit: Option<&str>) -> Table {
    let has_subjects = search.probes.iter().any(|probe| probe.revision.is_commit());
    let row = |probe: &Probe| {
        let (verdict, finding) = match probe.chance_slow {
            _ if probe.values.is_empty() => (Verdict::Failed, "skipped"),
            _ if culprit == Some(probe.revision.id()) => (Verdict::Regressed, "culprit"),
            0.95.. => (Verdict::Regressed, "slow"),
            ..=0.05 => (Verdict::Ok, "fast"),
            _ => (Verdict::Suspect, "not settled"),
        };
        let mut row = vec![
            Line::default().code(&probe.revision),
            Span::Toned(verdict, finding.into()).into(),
            probe.values.len().to_string().into(),
            median(probe.values.iter().copied()).map(number).unwrap_or_default().into(),
            probe.change_pct.map(change).unwrap_or_default().into(),
        ];
        row.extend(
            has_subjects
                .then(|| Line::default().code(probe.revision.subject().unwrap_or_default())),
        );
        row
    };
    let mut columns = vec![
        Column::text("Revision"),
        Column::text("Finding"),
        Column::figure("Starts"),
        Column::figure(heading(search.metric.label(), search.metric.unit())),
        Column::figure("Against good"),
    ];
    columns.extend(has_subjects.then(|| Column::text("Subject").optional(1)));
    Table { columns, rows: search.probes.iter().map(row).collect() }
}
