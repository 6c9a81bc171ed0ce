//! Just enough of WebDriver to drive a headless Chromium.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};

use crate::support::Sandbox;

pub struct Browser {
    driver: Child,
    client: reqwest::Client,
    session: String,
}

impl Browser {
    pub async fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.program("chromedriver");
        command.arg("--port=0").stdout(Stdio::piped()).process_group(0);
        let mut browser = Self {
            driver: command.spawn().expect("chromedriver is on PATH"),
            client: reqwest::Client::builder().no_proxy().build().unwrap(),
            session: String::new(),
        };
        let port =
            BufReader::new(browser.driver.stdout.as_mut().unwrap()).lines().find_map(|line| {
                let line = line.unwrap();
                line.split_once("successfully on port ")?
                    .1
                    .trim_end_matches('.')
                    .parse::<u16>()
                    .ok()
            });
        browser.session =
            format!("http://127.0.0.1:{}/session", port.expect("chromedriver starts"));

        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
            --disable-background-networking --disable-component-update --window-size=1300,900";
        let mut flags = Vec::from_iter(flags.split(' ').map(String::from));
        flags.push(format!("--user-data-dir={}", sandbox.path("browser").display()));
        // Chromium will not start as root with its sandbox on.
        flags.extend(geteuid().is_root().then(|| "--no-sandbox".into()));
        let wanted =
            json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let started = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}})).await;
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser
    }

    pub async fn post(&self, route: &str, body: Value) -> Value {
        let request = self.client.post(format!("{}{route}", self.session)).json(&body);
        let response = request.send().await.unwrap();
        let (status, mut reply) = (response.status(), response.json::<Value>().await.unwrap());
        assert!(status.is_success(), "{route} {body}: {reply}");
        reply["value"].take()
    }

    pub async fn open(&self, url: &str) {
        self.post("/url", json!({"url": url})).await;
    }

    pub async fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
            .await
    }

    /// A property of every visible element that `selector` matches.
    pub async fn visible(&self, selector: &str, property: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let values = format!("{all}.filter(it => it.checkVisibility()).map(it => it.{property})");
        serde_json::from_value(self.evaluate(&values).await).unwrap()
    }

    pub async fn click(&self, selector: &str) {
        self.post(&format!("{}/click", self.element(selector).await), json!({})).await;
    }

    pub async fn type_over(&self, selector: &str, text: &str) {
        let select_all_and_delete = "\u{e009}a\u{e000}\u{e003}";
        let keys = json!({"text": format!("{select_all_and_delete}{text}")});
        self.post(&format!("{}/value", self.element(selector).await), keys).await;
    }

    pub async fn console(&self) -> Value {
        self.post("/se/log", json!({"type": "browser"})).await
    }

    async fn element(&self, selector: &str) -> String {
        let found =
            self.post("/element", json!({"using": "css selector", "value": selector})).await;
        let id = found.as_object().unwrap().values().next().unwrap();
        format!("/element/{}", id.as_str().unwrap())
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.driver), Signal::KILL);
        let _ = self.driver.wait();
    }
}
