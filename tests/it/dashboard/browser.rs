//! The dashboard in a real browser, opened from disk.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use super::history::{self, HOSTILE};
use super::webdriver::Browser;

#[tokio::test]
#[ignore = "needs Chromium and ChromeDriver"]
async fn the_dashboard_works_in_a_browser() {
    let sandbox = history::sandbox();
    sandbox.run("dashboard --out site --repo octo/engine").exits(0);
    let site = format!("file://{}/", sandbox.path("site").display());
    let index = format!("{site}index.html");
    let browser = Browser::start(&sandbox).await;

    browser.open(&index).await;
    assert!(
        browser.visible(".map .name", "textContent").await.iter().any(|it| it.contains(HOSTILE))
    );
    the_filter_hides_what_does_not_match(&browser).await;
    a_cell_leads_to_a_plot_that_names_its_commits(&browser).await;

    let phone = json!({"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": false});
    let resize = json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": phone});
    browser.post("/goog/cdp/execute", resize).await;
    let (mut seen, mut waiting) = (BTreeSet::from([index.clone()]), vec![index]);
    while let Some(page) = waiting.pop() {
        browser.open(&page).await;
        the_page_is_sound(&browser, &page).await;
        for link in browser.visible("a[href]", "href").await {
            let page = link.split('#').next().unwrap().to_owned();
            if page.starts_with(&site) && seen.insert(page.clone()) {
                waiting.push(page);
            }
        }
    }
    assert_eq!(seen.len(), fs::read_dir(sandbox.path("site")).unwrap().count(), "{seen:#?}");
    assert_eq!(browser.console().await, json!([]));

    browser.evaluate("console.error('heard')").await;
    assert_eq!(browser.console().await[0]["level"], "SEVERE", "the console is being read");
}

async fn the_filter_hides_what_does_not_match(browser: &Browser) {
    for (text, cells, rows) in
        [("steady", 3, 1), ("c=4", 3, 3), ("<script> c=16", 1, 1), ("zebra", 0, 0), ("", 12, 4)]
    {
        browser.type_over("#filter", text).await;
        assert_eq!(browser.visible("a.cell", "title").await.len(), cells, "{text}");
        assert_eq!(browser.visible(".row", "className").await.len(), rows, "{text}");
        assert_eq!(browser.visible("#nothing", "id").await.len(), usize::from(cells == 0));
    }
    browser.click("#problems").await;
    let verdicts = browser.visible("a.cell", "classList[1]").await;
    assert_eq!(verdicts, ["regressed", "regressed", "regressed", "missing", "failed"]);
}

async fn a_cell_leads_to_a_plot_that_names_its_commits(browser: &Browser) {
    browser.click("a.cell.regressed").await;
    assert!(browser.visible("h1", "textContent").await[0].contains(HOSTILE));
    browser.click(":target .plot").await;
    let tip = &browser.visible("#tip", "innerText").await[0];
    assert!(tip.contains(": ok") && tip.contains("c0ffee1") && tip.contains("<img src=x"), "{tip}");
    let links = browser.visible("#tip a", "href").await;
    assert!(links[0].starts_with("https://github.com/octo/engine/commit/c0ffee1"), "{links:?}");
    assert!(links[1].starts_with("https://ci.example/runs/1"), "{links:?}");
}

async fn the_page_is_sound(browser: &Browser, page: &str) {
    for (what, expression) in [
        ("is one of ours", "document.title.endsWith(' · perfhound')"),
        ("has one script", "document.querySelectorAll('script:not([type]), img').length == 1"),
        ("loads nothing", "performance.getEntriesByType('resource').length == 0"),
        ("fits a phone", "document.documentElement.scrollWidth <= innerWidth"),
    ] {
        assert_eq!(browser.evaluate(expression).await, true, "{page} {what}");
    }
}
