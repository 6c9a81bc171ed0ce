use super::*;

/// Ten healthy nights, then three at 70%.
fn regressed() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    import(&sandbox, 1, &[[1.0; 10].as_slice(), &[0.7; 3]].concat());
    let id = sandbox.run("check --format json").exits(1).json()["incidents"][0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    (sandbox, id)
}

fn level(sandbox: &Sandbox) -> f64 {
    let shown = sandbox.run("baseline show --only concurrency=4 --format json").exits(0).json();
    shown["configs"][0]["metrics"]["output_throughput"]["level"].as_f64().unwrap()
}

#[test]
fn accepting_moves_the_baseline_and_undoing_moves_it_back() {
    let (sandbox, id) = regressed();
    assert!((level(&sandbox) - 400.0).abs() < 5.0);
    sandbox
        .run(&format!("baseline accept {id} --reason 'a needed fix' --by on-call"))
        .exits(0)
        .says("accepted 3 configs");
    assert!((level(&sandbox) - 280.0).abs() < 5.0);
    sandbox.run("check").exits(0);
    import(&sandbox, 14, &[0.7]);
    sandbox.run("check").exits(0);
    sandbox.run(&format!("baseline accept {id} --reason again")).exits(2).says("accepted already");

    sandbox.run(&format!("baseline undo {id} --reason 'it was not needed'")).exits(0);
    sandbox.run("check").exits(1).says(&id);
    sandbox.run(&format!("baseline undo {id} --reason twice")).exits(2);
    sandbox
        .run("baseline log")
        .exits(0)
        .says("on-call")
        .says("a needed fix")
        .says("it was not needed");
}

#[test]
fn part_of_an_incident_can_be_accepted() {
    let (sandbox, _) = regressed();
    sandbox.run("baseline accept --only 'concurrency<=8' --reason 'small batches pay'").exits(0);
    import(&sandbox, 14, &[0.7]);
    assert_eq!(
        verdicts(&sandbox.run("check --format json").exits(1).json()),
        ["ok", "ok", "regressed"]
    );
}

#[test]
fn a_muted_config_is_not_listed() {
    let (sandbox, _) = regressed();
    sandbox
        .run("baseline mute --only m --until 2000-01-01 --reason late")
        .exits(2)
        .says("in the past");
    sandbox.run("baseline mute --only m --until 2999-01-01 --reason 'a flaky host'").exits(0);
    let now = chrono::Utc::now().to_rfc3339();
    sandbox.write("later.csv", history_csv(14, &[0.7]).replace("2026-03-14T01:00:00Z", &now));
    sandbox.run("check later.csv").exits(0).says("muted until 2999-01-01");
}

#[test]
fn a_decision_needs_a_reason_and_something_to_decide_on() {
    let (sandbox, id) = regressed();
    sandbox.run(&format!("baseline accept {id} --reason ' '")).exits(2).says("give a reason");
    sandbox.run("baseline accept nope --reason x").exits(2).says(&format!("open now: {id}"));
    sandbox
        .run(&format!("baseline accept {id} --only c=5 --reason x"))
        .exits(2)
        .says("concurrency=4|8|16");
    sandbox.run("baseline log").exits(0).says("No decision");
}

#[test]
fn a_run_of_other_configs_still_names_what_is_open() {
    let (sandbox, id) = regressed();
    sandbox.write("other.csv", history_csv(14, &[1.0]).replace(",m,", ",other,"));
    sandbox.run("check other.csv").exits(0).says("Still open").says(&id);
}
