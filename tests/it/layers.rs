//! Data flows one way: each module uses only what docs/code.md says it may.

use regex::Regex;
use walkdir::WalkDir;

use crate::support::repository;

#[test]
fn modules_use_only_what_the_map_of_the_code_allows() {
    let map = std::fs::read_to_string(repository("docs/code.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)` \|[^|]*\| ([a-z, ]+) \|$").unwrap();
    let (used, impure) = (
        Regex::new(r"crate::(\w+|\{)").unwrap(),
        Regex::new(r"std::(fs|net|env|process)|::now\(|tokio").unwrap(),
    );
    let rows: Vec<_> = row.captures_iter(&map).map(|row| row.extract().1).collect();
    assert_eq!(rows.len(), 12);
    for [module, allowed] in rows {
        for entry in WalkDir::new(repository("src").join(module)) {
            let path = entry.unwrap().into_path();
            let Ok(code) = std::fs::read_to_string(&path) else { continue };
            for [other] in used.captures_iter(&code).map(|found| found.extract().1) {
                let may = allowed == "all"
                    || other == module
                    || allowed.split(", ").any(|name| name == other);
                assert!(may, "{} uses {other}", path.display());
            }
            assert!(
                !["model", "stats"].contains(&module) || !impure.is_match(&code),
                "{} is not pure",
                path.display()
            );
        }
    }
}
