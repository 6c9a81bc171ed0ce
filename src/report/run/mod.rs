//! The report of one judged run.

use itertools::Itertools;

use super::figures::count;
use super::judged::{self, Dimensions, Recent};
use super::{Block, Document, Line, incident};
use crate::model::short_commit;
use crate::stats::{Incident, JudgedRun, Verdict};

/// With more configs than this, those that need no attention are folded away.
const MOST_UNFOLDED: usize = 40;

/// `past` is the judged runs before it, oldest first, and `incidents` those that it takes part in.
/// The commands that it suggests name `store`.
pub fn document(
    run: &JudgedRun,
    past: &[JudgedRun],
    incidents: &[Incident],
    store: Option<&str>,
) -> Document {
    with_summary(summary(run), run, past, incidents, store)
}

/// The same for a run that is not recorded, and so starts no baseline.
pub fn unrecorded(
    run: &JudgedRun,
    past: &[JudgedRun],
    incidents: &[Incident],
    store: Option<&str>,
) -> Document {
    with_summary(verdicts(run).text(". Not recorded."), run, past, incidents, store)
}

/// A recorded run in one line.
pub fn summary(run: &JudgedRun) -> Line {
    let measured = run.configs.iter().filter(|judged| !judged.metrics.is_empty()).count();
    let is_first = measured > 0 && measured == run.count(Verdict::New);
    verdicts(run).text(if is_first { ". This run started the baseline." } else { "." })
}

fn verdicts(run: &JudgedRun) -> Line {
    judged::tally(&run.configs).text(" at ").code(short_commit(&run.info.commit))
}

fn with_summary(
    summary: Line,
    run: &JudgedRun,
    past: &[JudgedRun],
    incidents: &[Incident],
    store: Option<&str>,
) -> Document {
    let mut document = Document::default();
    document.paragraph(summary);
    document.append(body(run, &Recent::of(&run.info.testbed, past.iter().chain([run]))));
    for each in incidents {
        document.append(incident::section(each, store));
    }
    document.paragraph(provenance(run));
    document
}

/// The tables of a run and the remarks on them, for reports with a summary of their own.
pub fn body(run: &JudgedRun, recent: &Recent) -> Document {
    let mut document = tables(run, recent);
    document.section("Why", judged::explanations(&run.configs));
    document.section("Not measured", judged::failures(&run.configs));
    document.section("Gates", judged::gates(&run.configs)).section("Notes", notes(run));
    document
}

fn tables(run: &JudgedRun, recent: &Recent) -> Document {
    let dimensions = Dimensions::of(run.configs.iter().map(|judged| &judged.config));
    let (quiet, shown): (Vec<_>, Vec<_>) = run.configs.iter().partition(|judged| {
        run.configs.len() > MOST_UNFOLDED && matches!(judged.verdict, Verdict::Ok | Verdict::New)
    });
    let mut document = Document::default();
    document.table(judged::table_with(&dimensions, shown, recent));
    if !quiet.is_empty() {
        let verdicts = quiet.iter().map(|judged| judged.verdict).unique().sorted().join(" or ");
        let summary = format!("{} {verdicts}", count(quiet.len(), "config")).into();
        let mut content = Document::default();
        content.table(judged::table_with(&dimensions, quiet, recent));
        document.push(Block::Folded { summary, content });
    }
    document
}

/// What is retired or muted, and what bears on configs that did not move, such as a new baseline.
fn notes(run: &JudgedRun) -> Document {
    let retired =
        run.retired.iter().map(|config| ("retired, as it left the suite".to_owned(), config));
    let noted = run.configs.iter().flat_map(|judged| {
        let muted = judged.muted_until.map(|date| format!("muted until {date}"));
        let notes = judged.notes.iter().filter(|_| judged.tripped.is_none()).cloned();
        muted.into_iter().chain(notes).map(|note| (note, &judged.config))
    });
    let lines =
        retired.chain(noted).into_group_map().into_iter().sorted().map(|(note, configs)| {
            let line = Line::default().code(configs[0]);
            match configs.len() - 1 {
                0 => line.text(format!(": {note}")),
                others => line.text(format!(" and {}: {note}", count(others, "other"))),
            }
        });
    let mut document = Document::default();
    document.list(lines);
    document
}

fn provenance(run: &JudgedRun) -> Line {
    let line = Line::from("Testbed ").code(&run.info.testbed).text(", ");
    let line = match Dimensions::of(run.configs.iter().map(|judged| &judged.config)).shared() {
        shared if shared.is_empty() => line,
        shared => line.code(shared).text(", "),
    };
    line.text("commit ").then(incident::run_line(&run.info))
}
