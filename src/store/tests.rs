use std::fs::{self, File};
use std::io::Write;
use std::sync::Arc;

use super::*;
use crate::model::*;

fn result(concurrency: u32, outcome: Outcome) -> ConfigResult {
    let setup = Setup {
        method: Serving::new(8, 8, concurrency).method(),
        environment: Facts::from([(fact::ARGUMENTS.into(), r#"{"config":{"a":1}}"#.into())]),
        ..Setup::default()
    };
    ConfigResult::new(Config::serving("atom", "m", 8, 8, concurrency), Arc::new(setup), outcome)
}

fn measured(metric: Metric, value: f64) -> Outcome {
    Outcome::Measured(vec![Metrics::from([(metric, value)]).into()])
}

fn run(results: Vec<ConfigResult>) -> Run {
    let timestamp = "2026-05-06T01:23:37Z".parse().unwrap();
    Run { info: RunInfo::new(timestamp, "a", "abc", Origin::Nightly, "pool"), results }
}

fn scratch() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    (folder, store)
}

#[test]
fn a_run_reads_back_whole_and_is_recorded_once() {
    let (_folder, store) = scratch();
    let run = run(vec![
        result(1, measured(Metric::OutputThroughput, 522.5)),
        result(2, measured(Metric::MeanTpot, 7.16)),
        result(4, Outcome::Failed(Failure::new("it died"))),
        result(8, Outcome::Missing),
    ]);
    assert!(store.record(&run).unwrap());
    assert!(!store.record(&run).unwrap());
    assert_eq!(store.runs().unwrap(), [run]);
}

#[test]
fn a_later_delivery_fills_what_was_missing() {
    let (_folder, store) = scratch();
    let (first, second) =
        (result(1, measured(Metric::MeanTpot, 1.0)), result(2, measured(Metric::MeanTpot, 2.0)));
    let late = run(vec![result(1, Outcome::Missing), second.clone()]);
    assert!(store.amend(&run(vec![first.clone(), result(2, Outcome::Missing)])).unwrap());
    assert!(store.amend(&late).unwrap());
    assert!(!store.amend(&late).unwrap());
    assert_eq!(store.runs().unwrap(), [run(vec![first, second])]);
}

#[test]
fn a_journal_counts_once_its_writer_is_gone_and_a_torn_line_does_not() {
    let (_folder, store) = scratch();
    let mut journal =
        store.begin(run(vec![result(1, Outcome::Missing), result(2, Outcome::Missing)])).unwrap();
    journal.write(result(1, measured(Metric::MeanTpot, 1.0))).unwrap();
    assert_eq!(store.runs().unwrap(), []);
    assert!(store.interrupted().unwrap().is_empty());

    let (path, finished) = (journal.path().to_owned(), journal.run().clone());
    drop(journal);
    File::options().append(true).open(&path).unwrap().write_all(&[b'{'; 5000]).unwrap();
    assert_eq!(store.runs().unwrap(), [finished]);

    let mut resumed = store.interrupted().unwrap().pop().unwrap();
    resumed.write(result(2, measured(Metric::MeanTpot, 2.0))).unwrap();
    let finished = resumed.run().clone();
    drop(resumed);
    store.seal(store.interrupted().unwrap().pop().unwrap()).unwrap();
    assert!(!path.exists());
    assert_eq!(store.runs().unwrap(), [finished]);
}

#[test]
fn damaged_and_newer_files_are_refused_by_name() {
    let (folder, store) = scratch();
    store.record(&run(vec![result(1, measured(Metric::MeanTpot, 1.0))])).unwrap();
    let path = files::list(folder.path(), "json").unwrap().remove(0);
    let whole = fs::read_to_string(&path).unwrap();
    for (content, expected) in [
        (whole[..whole.len() - 5].to_owned(), "is damaged"),
        (whole.replace("\"setup\":0", "\"setup\":9"), "is damaged"),
        (whole.replace("[1.0]", "[1.0,2.0]"), "is damaged"),
        (whole.replace("\"format\":1", "\"format\":12"), "has format 12"),
    ] {
        fs::write(&path, content).unwrap();
        let message = store.runs().unwrap_err().to_string();
        assert!(message.contains(expected) && message.contains("20260506T012337Z-a"), "{message}");
    }
}
