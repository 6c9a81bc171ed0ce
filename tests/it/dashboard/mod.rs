//! The dashboard, pictures and the report of a run.

mod browser;
mod history;
mod pictures;
mod run_report;
mod site;
mod webdriver;
