//! How what went wrong is grouped, named and followed.

use perfhound::model::{Config, Event, Failure, IncidentKind, Outcome, fact};
use perfhound::stats::{Incident, IncidentState, Judge, Replay, Verdict};

use super::lab::{Lab, concurrency, is_lone, lone, only, sweep};

fn three_models(seed: u64) -> Lab {
    let configs = ["a", "b", "c"].iter().flat_map(|model| sweep(model, &[4, 16, 64])).collect();
    Lab { configs, ..Lab::new(seed) }
}

fn is_a(config: &Config) -> bool {
    config.model() == Some("a")
}

#[track_caller]
fn the_incident(lab: &Lab) -> Incident {
    let [incident] = lab.judge.incidents().try_into().unwrap();
    incident
}

#[test]
fn one_incident_spans_models_and_says_what_differs() {
    let mut lab = three_models(0);
    lab.setup.environment =
        [(fact::ROCM, "7.2.2"), (fact::HOST, "h")].map(|(k, v)| (k.into(), v.into())).into();
    let mut lab = lab.after(10);
    lab.setup.environment.insert(fact::ROCM.into(), "7.2.3".into());
    let judged = lab.night(|config| if is_a(config) { 0.4 } else { 0.2 });

    let incident = the_incident(&lab);
    assert!(judged.configs.iter().all(|judged| judged.incident.as_ref() == Some(&incident.id)));
    assert_eq!(
        [&incident.last_good.unwrap().commit, &incident.first_bad.commit],
        ["night-9", "night-10"]
    );
    let [difference] = incident.differences.try_into().unwrap();
    assert_eq!((&*difference.name, difference.after.as_deref()), ("rocm", Some("7.2.3")));
    assert!(is_a(&incident.configs[0].judged.config), "worst first");
    assert!(incident.id.starts_with("20260111-"));
}

#[test]
fn the_first_bad_run_is_where_it_began_not_where_it_was_settled() {
    let mut lab = Lab::new(1).after(12);
    lab.nights(3, only(is_lone, 0.2));
    assert_eq!(the_incident(&lab).first_bad.commit, "night-12");
}

#[test]
fn recovery_ends_an_incident_that_stays_one_until_then() {
    let mut lab = Lab::new(2).after(10);
    lab.nights(3, |_| 0.2);
    let judged = lab.night(only(|config| concurrency(config) > 16, 0.2));
    assert_eq!(judged.count(Verdict::Regressed), 4);
    assert_eq!(the_incident(&lab).state, IncidentState::PartlyRecovered);

    assert_eq!(lab.night(|_| 0.0).count(Verdict::Regressed), 0);
    let incident = the_incident(&lab);
    assert_eq!(
        (incident.state, &*incident.ended.unwrap().commit),
        (IncidentState::Recovered, "night-14")
    );
}

#[test]
fn a_partial_recovery_is_reported_as_one() {
    let mut lab = Lab::new(3).after(10);
    lab.nights(5, |_| 0.5);
    for judged in lab.nights(10, |_| 0.07) {
        assert_eq!(judged.count(Verdict::Regressed), 10);
        assert!(lone(&judged).explanation().contains("partly recovered from -"));
    }
    assert_eq!(the_incident(&lab).state, IncidentState::PartlyRecovered);
}

#[test]
fn a_relapse_is_the_same_configs_falling_as_much_within_days() {
    for (good_nights, loss, everywhere, incidents) in
        [(2, 0.4, true, 1), (12, 0.4, true, 2), (2, 0.12, true, 2), (2, 0.4, false, 2)]
    {
        let mut lab = three_models(4).after(10);
        lab.nights(2, |_| 0.4);
        lab.nights(good_nights, |_| 0.0);
        lab.nights(2, only(|config| everywhere || is_a(config), loss));
        let all = lab.judge.incidents();
        assert_eq!((all.len(), all[0].relapses as usize), (incidents, 2 - incidents));
        assert!(all.last().unwrap().state.is_open());
    }
}

#[test]
fn a_collapse_on_top_of_a_small_loss_is_an_incident_of_its_own() {
    let mut lab = Lab::new(5).after(10);
    lab.nights(8, |_| 0.06);
    lab.nights(2, |_| 0.5);
    assert_eq!(lab.night(|_| 0.06).count(Verdict::Regressed), 10);
    let [small, collapse] = lab.judge.incidents().try_into().unwrap();
    assert_eq!((small.state, collapse.state), (IncidentState::Open, IncidentState::Recovered));
    assert!(small.configs[0].worst_loss_pct < 12.0);
}

#[test]
fn a_further_fall_is_left_out_of_an_incident_until_it_is_settled() {
    let mut lab = Lab::new(5).after(10);
    lab.nights(12, |_| 0.06);
    for _ in 0..4 {
        lab.night(|config| if is_lone(config) { 0.25 } else { 0.06 });
        for member in &lab.judge.incidents()[0].configs {
            assert!(member.judged.telling().unwrap().1.change_pct.unwrap() > -12.0, "{member:#?}");
        }
    }
    assert_eq!(lab.judge.incidents().len(), 2);
}

#[test]
fn a_drift_is_one_incident() {
    for seed in 0..5 {
        let mut lab = Lab::new(seed).after(15);
        for night in 1..40 {
            lab.night(|_| 0.005 * f64::from(night));
        }
        assert_eq!(the_incident(&lab).configs.len(), 10);
    }
}

#[test]
fn failed_and_missing_configs_form_an_incident_beside_a_regression() {
    let mut lab = Lab::new(6).after(10);
    lab.night(|_| 0.3);
    let mut run = lab.draw(|_| 0.3);
    run.results[0].outcome = Outcome::Failed(Failure::new("the engine died"));
    run.results[1].outcome = Outcome::Missing;
    let judged = lab.record(run);
    let [regression, failure] = lab.judge.incidents().try_into().unwrap();
    assert_eq!((failure.kind, failure.configs.len()), (IncidentKind::Failure, 2));
    assert_eq!(judged.configs[1].incident, Some(failure.id));
    assert_eq!(regression.state, IncidentState::Open, "a failure is no recovery");

    lab.night(|_| 0.3);
    let states: Vec<_> = lab.judge.incidents().iter().map(|incident| incident.state).collect();
    assert_eq!(states, [IncidentState::Open, IncidentState::Recovered]);
}

#[test]
fn only_a_whole_run_of_the_same_suite_retires_a_config() {
    let mut lab = Lab::new(7);
    let mut night = |suite: &str, whole_suite: bool, configs: usize, loss: f64| {
        let mut run = lab.draw(only(is_lone, loss));
        (run.info.suite, run.info.whole_suite) = (Some(suite.to_owned()), whole_suite);
        run.results.retain(|result| configs == 10 || !is_lone(&result.config));
        (lab.record(run).retired.len(), lab.judge.incidents().first().map(|one| one.state))
    };
    for loss in [[0.0; 10], [0.3; 10]].concat() {
        night("nightly", true, 10, loss);
    }
    assert_eq!(night("nightly", false, 9, 0.0), (0, Some(IncidentState::Open)));
    assert_eq!(night("weekly", true, 9, 0.0), (0, Some(IncidentState::Open)));
    assert_eq!(night("nightly", true, 9, 0.0), (1, Some(IncidentState::Retired)));
    assert_eq!(lab.judge.baselines().len(), 9);
}

#[test]
fn the_ledger_is_told_once_and_again_when_an_incident_grows() {
    let mut lab = three_models(8).after(10);
    let mut run = lab.draw(|_| 0.3);
    run.results.truncate(17);
    lab.record(run);
    let mut ledger = lab.judge.unrecorded(lab.tonight());
    let unrecorded = |lab: &Lab, ledger: &[_]| {
        let mut judge = Judge::new(ledger);
        lab.runs.iter().for_each(|run| judge.learn(run));
        judge.unrecorded(lab.tonight())
    };
    assert_eq!((ledger.len(), unrecorded(&lab, &ledger).len()), (1, 0));

    lab.nights(2, |_| 0.3);
    ledger.extend(unrecorded(&lab, &ledger));
    let id = the_incident(&lab).id;
    assert!(
        matches!(&ledger[1].event, Event::Incident { id: again, configs, .. } if *again == id && configs.len() == 18)
    );
    assert_eq!(unrecorded(&lab, &ledger), []);
}

#[test]
fn an_id_in_the_ledger_survives_another_detector() {
    let mut lab = Lab::new(9).after(12);
    lab.nights(4, |_| 0.2);
    let mut ledger = lab.judge.unrecorded(lab.tonight());
    // As if that detector had seen it two runs later, and in fewer configs.
    let Event::Incident { id, first_bad_run, configs, .. } = &mut ledger[0].event else { panic!() };
    (*id, *first_bad_run) = ("from-before".to_owned(), lab.runs[14].info.id.clone());
    configs.truncate(6);
    assert_eq!(Replay::of(&lab.runs, &ledger).incidents[0].id, "from-before");
}
