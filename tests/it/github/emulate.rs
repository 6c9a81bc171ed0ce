//! The same twenty nights against `emulate`, a GitHub API that others wrote.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use serde_json::Value;

use super::nights::Nights;
use crate::support::{Finished, wait_until};

const SEED: &str = "
tokens:
  test-token: {login: maintainer, scopes: [repo]}
github:
  users: [{login: maintainer}]
  repos: [{owner: maintainer, name: engine, auto_init: true}]
";

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
#[ignore = "needs emulate"]
fn twenty_nights_leave_one_closed_issue() {
    let nights = Nights::new();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let url = format!("http://{address}");
    nights.sandbox.write("seed.yaml", SEED);
    let start = "start --service github --host 127.0.0.1 --seed seed.yaml --port".split(' ');
    let mut emulate = nights.sandbox.program("emulate");
    emulate.args(start).args([&address.port().to_string(), "--base-url", &url]);
    let _server = Server(emulate.stdout(Stdio::null()).spawn().unwrap());
    wait_until("emulate listens", || TcpStream::connect(address).is_ok());

    let report = || {
        let line = "report --repo maintainer/engine --format json";
        let mut command = nights.github.command(&nights.sandbox, line);
        command.env("GITHUB_API_URL", &url).env("GITHUB_TOKEN", "test-token");
        let issues = Finished::from(command.output().unwrap()).exits(0).json()["issues"].clone();
        issues[0]["action"].as_str().map(str::to_owned)
    };
    let mut actions = Vec::new();
    nights.twenty(|_| {
        actions.extend(report());
        nights.lose_issue_numbers();
        assert!(report().is_none_or(|action| action == "up_to_date"));
    });
    assert_eq!((&*actions[0], &**actions.last().unwrap()), ("open", "close"), "{actions:?}");

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let get = |route: &str| -> Vec<Value> {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let request = client.get(format!("{url}/repos/maintainer/engine/{route}"));
        runtime
            .block_on(async { request.bearer_auth("test-token").send().await?.json().await })
            .unwrap()
    };
    let issues = get("issues?state=all");
    assert_eq!((issues.len(), &issues[0]["state"]), (1, &"closed".into()));
    assert_eq!(issues[0]["labels"].as_array().unwrap().len(), 2);
    assert_eq!(issues[0]["assignees"][0]["login"], "maintainer");
    assert_eq!(get("issues/1/comments").len(), 1);
}
