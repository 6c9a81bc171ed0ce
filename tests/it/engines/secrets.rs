//! Engines get no hold on GitHub, and secrets reach no log, store or report.

use super::*;

#[test]
fn an_engine_does_not_inherit_githubs_token_or_command_files() {
    let sandbox = scripted("--print-env", "");
    let withheld = [
        "GITHUB_TOKEN",
        "GH_TOKEN",
        "GITHUB_ENV",
        "GITHUB_OUTPUT",
        "GITHUB_PATH",
        "ACTIONS_RUNTIME_TOKEN",
        "ACTIONS_ID_TOKEN_REQUEST_URL",
    ];
    let variables = withheld.map(|name| (name, sandbox.path(name)));
    finish(run_command(&sandbox).envs(variables).env("HF_TOKEN", "needed-for-gated-models"))
        .exits(0);
    let log = sandbox.read("out/logs/m-engine-1.log");
    assert_has(&log, "HF_TOKEN=***\n");
    for name in withheld {
        assert!(!log.contains(name), "{name}");
    }
}

#[test]
fn no_secret_is_written_after_success_or_failure() {
    for (fault, code) in [("", 0), ("--fault exit-at-start", 3)] {
        let engine =
            format!("kind: custom, command: 'SCRIPTED --port {{port}} --print-env {fault}'");
        let sandbox = with_engine(
            &engine,
            "args: [--api-key, sesame-1, -tp, 2], env: {ZZ_PASSWORD: sesame-2, ZZ_MAX_TOKENS: 163840}",
        );
        let finished =
            finish(run_command(&sandbox).env("ZZ_TOKEN", "sesame-3\nsesame-4")).exits(code);
        let written = [
            finished.stdout,
            finished.stderr,
            contents(&sandbox, "out"),
            contents(&sandbox, "baselines"),
        ];
        assert!(!written.concat().contains("sesame"), "{written:?}");
        assert_has(&written[2], "ZZ_TOKEN=***");
        assert_has(&written[3], "--api-key *** -tp 2");
        assert_has(&written[3], "ZZ_MAX_TOKENS=163840");
    }
}
