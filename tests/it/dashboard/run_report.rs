//! The report of one run, as people read it.

use perfhound::model::{Config, Gate, GateGroup, Metric};
use perfhound::report::judged::{self, Recent};
use perfhound::report::{Terminal, run, site};
use perfhound::stats::{JudgedConfig, JudgedGate, JudgedMetric, JudgedRun, Replay, Verdict};

use super::history;

fn judged(concurrency: u32, verdict: Verdict, tripped: Option<(Metric, f64)>) -> JudgedConfig {
    let mut judged =
        JudgedConfig::new(Config::serving("atom", "R1", 1024, 512, concurrency), verdict);
    judged.tripped = tripped.map(|(metric, _)| metric);
    for (metric, baseline) in
        [(Metric::OutputThroughput, 2000.0), (Metric::MeanTpot, 8.0), (Metric::MeanTtft, 120.0)]
    {
        let pct = tripped.filter(|(it, _)| *it == metric).map_or(0.4, |(_, pct)| pct);
        let figures = JudgedMetric {
            value: baseline * (1.0 + pct / 100.0),
            baseline: Some(baseline),
            change_pct: Some(pct),
            noise_pct: Some(1.1),
            ..JudgedMetric::default()
        };
        judged.metrics.insert(metric, figures);
    }
    judged
}

#[test]
fn the_table_is_worst_first_and_names_what_tripped() {
    let mut gated = judged(32, Verdict::Regressed, None);
    let gate = Gate { metric: Metric::P99Ttft, min: None, max: Some(500.0), enforce: true };
    gated.gates.push(JudgedGate { gate, group: GateGroup::Ttft, value: None, passed: false });
    let configs = [
        judged(4, Verdict::Ok, None),
        judged(8, Verdict::Regressed, Some((Metric::OutputThroughput, -17.6))),
        judged(16, Verdict::Regressed, Some((Metric::MeanTtft, 108.0))),
        gated,
        judged(64, Verdict::Suspect, Some((Metric::MeanTpot, 4.0))),
    ];
    let mut document = perfhound::report::Document::default();
    document.paragraph(judged::tally(&configs)).table(judged::table(&configs, &Recent::default()));
    document.append(judged::gates(&configs));
    insta::assert_snapshot!(document.to_terminal(Terminal::default()));
    let narrow = document.to_terminal(Terminal { color: false, width: Some(80) });
    assert!(narrow.lines().skip(1).all(|line| line.chars().count() <= 80), "{narrow}");
}

#[test]
fn a_bad_night_is_told_in_full() {
    let replay = Replay::of(&history::runs(), &[]);
    let (last, past) = replay.runs.split_last().unwrap();
    let document = run::document(last, past, &replay.incidents, None);
    let (terminal, id) = (document.to_terminal(Terminal::default()), &replay.incidents[0].id);
    for text in [
        "12 configs: 3 regressed",
        "█▁▁▁▁▁▁",
        "1 config failed: the engine exited",
        "    HIP out of memory\n    : :error::<b>",
        "Last good: c0ffee23",
        "First bad: c0ffee24",
        "7.2.2 → 7.2.3",
        &format!("perfhound bisect 'suites/my nightly.yaml' --incident {id}"),
        &format!("perfhound baseline accept {id} --reason TEXT"),
    ] {
        assert!(terminal.contains(text), "no `{text}` in\n{terminal}");
    }
    assert!(!terminal.contains("##[") && !document.to_markdown().contains("##["));
    let page = site::page("Tonight", &document, last, past);
    assert!(page.contains("Concurrency (requests)") && page.contains("Date (UTC)"));
    assert!(!page.contains("<script>document"));
}

#[test]
fn only_a_recorded_first_run_starts_the_baseline() {
    let first = &Replay::of(&history::runs()[..1], &[]).runs[0];
    assert_eq!(
        run::summary(first).plain(),
        "12 configs: 12 new at c0ffee00. This run started the baseline."
    );
    assert!(!run::unrecorded(first, &[], &[], None).to_markdown().contains("started"));
}

#[test]
fn a_crowd_is_folded_and_fits_an_issue() {
    let loss = |index: u32| Some((Metric::OutputThroughput, -5.0 - f64::from(index) / 100.0));
    let regressed = (0..2000).map(|index| judged(index, Verdict::Regressed, loss(index)));
    let configs = regressed.chain((2000..2100).map(|index| judged(index, Verdict::Ok, None)));
    let info = history::runs().remove(0).info;
    let document = run::document(
        &JudgedRun { info, configs: configs.collect(), retired: vec![] },
        &[],
        &[],
        None,
    );
    let body = document.to_markdown_within(60_000);
    assert!(body.len() <= 60_000 && body.contains("| 1999 |") && body.contains(" more rows."));
    assert!(body.contains("<summary>100 configs ok</summary>"));
}
