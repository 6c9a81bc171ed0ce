//! Accepting, muting and undoing.

use chrono::TimeDelta;
use perfhound::model::{Config, Decision, Event, Metric, Outcome};
use perfhound::stats::{IncidentState, Verdict};

use super::lab::{Lab, metrics, regressed};

fn decision(id: &str) -> Decision {
    Decision { id: id.to_owned(), by: "tester".to_owned(), reason: "on purpose".to_owned() }
}

fn accept(lab: &mut Lab, configs: &[Config]) {
    let newest = &lab.runs.last().unwrap().info;
    lab.enter(Event::Accept {
        incident: lab.judge.incidents().pop().map(|incident| incident.id),
        configs: configs.to_vec(),
        through_run: newest.id.clone(),
        through: newest.timestamp,
        decision: decision("first"),
    });
}

fn regressed_lab() -> (Lab, Vec<Config>) {
    let mut lab = Lab::new(0).after(10);
    lab.nights(3, |_| 0.2);
    let configs = lab.configs.clone();
    (lab, configs)
}

#[test]
fn accepting_ends_an_incident_at_once_and_moves_the_baseline() {
    let (mut lab, configs) = regressed_lab();
    accept(&mut lab, &configs);
    let [incident] = lab.judge.incidents().try_into().unwrap();
    assert_eq!(
        (incident.state, incident.decisions),
        (IncidentState::Accepted, vec![decision("first")])
    );
    assert_eq!(regressed(&lab.replay().runs), 30, "past verdicts stand");
    assert_eq!(regressed(&lab.nights(10, |_| 0.2)), 0);
    assert_eq!(lab.night(|_| 0.35).count(Verdict::Regressed), 10);
    assert_eq!(lab.judge.incidents().len(), 2);
}

#[test]
fn accepting_covers_metrics_that_were_not_listed_yet() {
    let mut lab = Lab::new(1).after(20);
    let night = |lab: &mut Lab| {
        let mut run = lab.draw(|_| 0.2);
        run.results
            .iter_mut()
            .for_each(|one| *metrics(one).get_mut(&Metric::MeanTtft).unwrap() *= 1.25);
        lab.record(run)
    };
    night(&mut lab);
    let configs = lab.configs.clone();
    accept(&mut lab, &configs);
    assert_eq!(regressed(&[(); 15].map(|()| night(&mut lab))), 0);
}

#[test]
fn some_configs_can_be_accepted_and_the_rest_stay_listed() {
    let (mut lab, configs) = regressed_lab();
    accept(&mut lab, &configs[..4]);
    assert_eq!(lab.night(|_| 0.2).count(Verdict::Regressed), 6);
    assert!(lab.judge.incidents()[0].state.is_open());
}

/// As for a testbed that is gone for good.
#[test]
fn an_accepted_failure_is_over_until_it_happens_again() {
    let mut lab = Lab::new(0).after(3);
    let fail = |lab: &mut Lab| {
        let mut run = lab.draw(|_| 0.0);
        run.results.iter_mut().for_each(|result| result.outcome = Outcome::Missing);
        lab.record(run);
    };
    fail(&mut lab);
    let configs = lab.configs.clone();
    accept(&mut lab, &configs);
    fail(&mut lab);
    let states = Vec::from_iter(lab.judge.incidents().iter().map(|incident| incident.state));
    assert_eq!(states, [IncidentState::Accepted, IncidentState::Open]);
}

#[test]
fn an_accepted_failure_whose_results_come_late_accepts_no_loss() {
    let (mut lab, configs) = regressed_lab();
    let late = lab.draw(|_| 0.2);
    let mut run = late.clone();
    run.results.iter_mut().for_each(|result| result.outcome = Outcome::Missing);
    lab.record(run);
    accept(&mut lab, &configs);
    *lab.runs.last_mut().unwrap() = late;
    let [incident] = lab.replay().incidents.try_into().unwrap();
    assert_eq!(incident.state, IncidentState::Open);
}

#[test]
fn undoing_an_acceptance_opens_the_same_incident_again() {
    let (mut lab, configs) = regressed_lab();
    let id = lab.judge.incidents().remove(0).id;
    accept(&mut lab, &configs);
    lab.nights(3, |_| 0.2);
    lab.enter(Event::Undo { undoes: "first".to_owned(), decision: decision("second") });
    let [incident] = lab.judge.incidents().try_into().unwrap();
    assert_eq!((incident.id, incident.state), (id, IncidentState::Open));
}

#[test]
fn a_muted_loss_is_listed_only_after_its_date() {
    let mut lab = Lab::new(2).after(10);
    let until = (lab.tonight() + TimeDelta::days(2)).date_naive();
    lab.enter(Event::Mute { configs: lab.configs.clone(), until, decision: decision("mute") });
    assert!(lab.judge.baselines().iter().all(|baseline| baseline.muted_until == Some(until)));
    for judged in lab.nights(3, |_| 0.3) {
        assert_eq!(
            (judged.count(Verdict::Suspect), judged.configs[0].muted_until),
            (10, Some(until))
        );
    }
    assert_eq!(lab.judge.incidents(), []);

    assert_eq!(lab.night(|_| 0.3).count(Verdict::Regressed), 10);
    assert_eq!(lab.judge.incidents()[0].first_bad.commit, "night-10");
}
