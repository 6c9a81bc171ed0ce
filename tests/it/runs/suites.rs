use super::*;
use crate::support::repository;

const HEAD: &str = "engine: {kind: custom, command: [server, '{port}']}\nsweep: {shapes: [8/8], concurrency: [1, 2]}\n";

fn plan(suite: impl AsRef<[u8]>, flags: &str) -> Finished {
    let sandbox = Sandbox::new();
    sandbox.write("suite.yaml", suite);
    sandbox.run(&format!("plan suite.yaml {flags}"))
}

#[test]
fn a_bad_suite_is_refused_with_its_file_its_line_and_what_would_work() {
    for (rest, line, advice) in [
        ("modles: []", 3, "`models`"),
        ("models:\n  - name: a\n    arg: [x]", 5, "`args`"),
        ("models:\n  - name: a\n  - name: a", 5, "`a 8/8 c=1` is in the suite twice"),
        (
            "models:\n  - name: a\n    variants:\n      - {}\n      - args: [x]",
            7,
            "a name of its own",
        ),
        ("models:\n  - name: a\n    sweep: {shapes: [8x8]}", 5, "like 1024/1024"),
        ("models:\n  - name: a\n    sweep: {concurency: [1]}", 5, "`concurrency`"),
        ("models:\n  - name: a\n    sweep: {concurrency: [0]}", 4, "must be from 1"),
        ("models:\n  - name: a\n    sweep: {range_ratio: 80}", 4, "at most 1"),
        ("models:\n  - name: a\n    min_concurrency: 4", 4, "no config"),
        ("models:\n  - name: a\n    env: {A: 1, A: 2}", 5, "`A` is given twice"),
        ("models:\n  - path: x", 4, "needs a `name`"),
        ("models:\n  - name: a\n    engine: {kind: llama.cpp}\n    path: ./no.gguf", 4, "no.gguf"),
        ("models: []", 3, "no model"),
        (
            "models: [{name: a}]\ngates:\n  - {only: c=3, max: {mean_ttft_ms: 1}}",
            5,
            "concurrency=1|2",
        ),
        ("models: [{name: a}]\ngates:\n  - max: {ttft: 1}", 5, "mean_ttft_ms"),
        ("models: [{name: a}]\nsensitivity: extreme", 4, "`normal`"),
    ] {
        plan(format!("{HEAD}{rest}"), "")
            .exits(2)
            .says("suite.yaml")
            .says(&format!("line {line}"))
            .says(advice);
    }
    plan(format!("{HEAD}models: [{{name: a}}]"), "--only model=b").exits(2).says("model=a");
    Sandbox::new().run("plan nowhere.yaml").exits(2).says("nowhere.yaml");
}

#[test]
fn models_and_variants_inherit_and_override() {
    let suite = "
engine: {kind: custom, command: [server, '{port}']}
sweep:
  - {shapes: [8/8], concurrency: [1, 2, 4], range_ratio: 1}
  - {shapes: [64/8], concurrency: [2, 8]}
models:
  - name: m
    args: [-tp, 8, --share, 0.90]
    max_concurrency: 4
    variants:
      - {}
      - {name: chat, args: --method 'mtp 3', min_concurrency: 4, max_concurrency: 8, sweep: {chat_template: true}}
      - {name: long, sweep: {shapes: [99/9], num_prompts: 7}, min_concurrency: 4}
";
    let plan = plan(suite, "--format json --engine-arg -x").exits(0).json();
    let names = configs(&plan)
        .iter()
        .map(|it| format!("{} {} {}", it["model"].as_str().unwrap(), it["isl"], it["concurrency"]));
    assert_eq!(
        names.collect::<Vec<_>>(),
        ["m 8 1", "m 8 2", "m 8 4", "m 64 2", "m chat 8 4", "m chat 64 8", "m long 99 4"]
    );
    let [.., chat, long] = configs(&plan) else { panic!() };
    assert_eq!(
        chat["args"],
        serde_json::json!(["-tp", "8", "--share", "0.90", "--method", "mtp 3", "-x"])
    );
    assert_eq!(
        (&chat["load"]["chat_template"], &chat["load"]["num_prompts"]),
        (&true.into(), &80.into())
    );
    assert_eq!(
        (&long["load"]["range_ratio"], &long["load"]["num_prompts"]),
        (&1.0.into(), &7.into())
    );
}

#[test]
fn a_suite_saved_on_windows_reads_the_same() {
    let suite = format!("{HEAD}models: [{{name: mø}}]\n");
    let saved = format!("\u{feff}{}", suite.replace('\n', "\r\n"));
    let wide: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = plan(suite, "").exits(0).stdout;
    assert_eq!([plan(saved, "").stdout, plan(wide, "").stdout], [expected.as_str(); 2]);
}

#[test]
fn input_past_a_limit_is_refused_within_a_cap_on_memory_and_time() {
    let list = |count: usize, item: &dyn Fn(usize) -> String| {
        (1..=count).map(item).collect::<Vec<_>>().join(",")
    };
    let laughs = (1..12).map(|level| {
        format!("l{level}: &l{level} [{}]\n", list(9, &|_| format!("*l{}", level - 1)))
    });
    let numbers = list(1000, &|number| number.to_string());
    for (suite, refusal) in [
        ("#".repeat(5 << 20), "limit of 4 MiB"),
        ("[".repeat(3 << 20), "limit of 64"),
        ("- ".repeat(1 << 20), "limit"),
        (format!("l0: &l0 x\n{}", laughs.collect::<String>()), "limit"),
        (
            format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), list(100_000, &|_| "*a".into())),
            "limit of 16 MiB",
        ),
        (
            format!(
                "{HEAD}models: [{{name: m, sweep: {{concurrency: [{numbers}]}}, variants: [{}]}}]",
                list(5000, &|n| format!("{{name: v{n}}}"))
            ),
            "limit of 100000 configs",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("suite.yaml", suite);
        let capped = [
            "-c",
            "ulimit -v 1000000; ulimit -t 20; exec \"$0\" plan suite.yaml",
            env!("CARGO_BIN_EXE_perfhound"),
        ];
        Finished::from(sandbox.program("sh").args(capped).output().unwrap()).exits(2).says(refusal);
    }
}

#[test]
fn every_shipped_suite_plans_and_reads_back_from_its_own_yaml() {
    for entry in repository("suites").read_dir().unwrap() {
        let suite = std::fs::read(entry.unwrap().path()).unwrap();
        let again = plan(&suite, "--format yaml").exits(0).stdout;
        assert_eq!(
            plan(again, "--format json").exits(0).stdout,
            plan(&suite, "--format json").stdout
        );
    }
}

#[test]
fn its_yaml_keeps_what_is_empty_on_purpose_and_takes_the_image_of_the_command_line() {
    let own = "engine: {image: 'own:1', devices: [], request: {stop: []}}";
    let suite = format!("{HEAD}models: [{{name: m, {own}, variants: [{{{own}}}]}}]");
    let yaml =
        plan(suite, "--format yaml --image other:2").exits(0).says("devices: []").says("stop: []");
    assert_eq!(yaml.stdout.matches("image: other:2").count(), 3, "{yaml:?}");
}

#[test]
fn init_writes_a_suite_that_plans_and_keeps_what_exists() {
    let sandbox = Sandbox::new();
    sandbox.write(".github/workflows/perfhound-bot.yml", "mine");
    sandbox.write(".gitignore", "baselines");
    for _ in 0..2 {
        sandbox.run("init").exits(0).says("kept  .github/workflows/perfhound-bot.yml");
        assert_eq!(sandbox.read(".gitignore"), "baselines\n/perfhound-out/\n");
    }
    assert_eq!(sandbox.read(".github/workflows/perfhound-bot.yml"), "mine");
    assert!(
        sandbox.read(".github/workflows/perfhound-nightly.yml").contains("SUITE: perf/suite.yaml")
    );
    sandbox.run("plan perf/suite.yaml").exits(0).says("4 configs");
    for (starter, testbed) in [("quickstart", "ci"), ("llama-bench", "ci"), ("atom", "mi355x-8gpu")]
    {
        sandbox.run(&format!("init {starter} --suite {starter}")).exits(0);
        let plan = sandbox.run(&format!("plan {starter}/perf/suite.yaml --format json"));
        assert_eq!(plan.exits(0).json()["testbed"], testbed);
    }
}

#[test]
fn every_command_has_an_example_and_editors_and_shells_are_served() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").exits(0).stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<_> =
        listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.len() > 15, "{help}");
    for command in commands.into_iter().filter(|command| !["", "help"].contains(command)) {
        sandbox.run(&format!("{command} --help")).exits(0).says("Example");
    }
    assert_eq!(
        sandbox.run("schema").exits(0).json()["required"],
        serde_json::json!(["engine", "models"])
    );
    sandbox.run("completions bash").exits(0).says("--engine-arg");
}
