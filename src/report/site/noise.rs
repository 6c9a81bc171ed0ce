//! The list of the noisiest configs.

use itertools::Itertools;
use maud::html;

use super::dashboard::{Dashboard, NOISE, Page};
use super::{model, sheet};
use crate::report::figures::{noise, percent, quantity};
use crate::report::plots::tracks;

pub fn page(dashboard: &Dashboard) -> Page {
    let rows = dashboard.replay.baselines.iter().filter_map(|baseline| {
        let (index, track) = tracks::find(&dashboard.sweeps, &baseline.testbed, &baseline.config)?;
        let (metric, expected) = baseline.metrics.first_key_value()?;
        Some((
            baseline,
            model::address_of(&dashboard.sweeps[index], track.newest().judged),
            metric,
            expected,
        ))
    });
    let rows = rows.sorted_by(|(.., a), (.., b)| b.noise_pct.total_cmp(&a.noise_pct)).collect_vec();
    let largest = rows.iter().map(|(.., it)| it.smallest_loss_pct).fold(0.0, f64::max);
    dashboard.page(NOISE, "Noise", |_| {
        html! {
            h1 { "The noisiest configs" }
            p {
                "Noise is one standard deviation between runs. A config cannot, on its own, reveal a "
                "lasting loss smaller than the one given here. With few runs, both are cautious guesses."
            }
            (sheet::filter("part of a name", html! {}))
            .scroll { table {
                thead { tr {
                    th { "Config" }
                    th.figure { "Noise" }
                    th.figure { "Smallest loss" }
                    th {}
                    th.figure { "Baseline" }
                    th.figure { "Runs" }
                } }
                tbody { @for (baseline, href, metric, expected) in &rows {
                    @let testbed = dashboard.has_many_testbeds().then(|| format!(" ({})", baseline.testbed));
                    @let name = format!("{}{}", baseline.config, testbed.unwrap_or_default());
                    tr data-name=(name) {
                        td { a href=(href) { (name) } }
                        td.figure { (noise(expected.noise_pct)) }
                        td.figure { (percent(expected.smallest_loss_pct)) }
                        td { progress aria-hidden="true" max=(largest) value=(expected.smallest_loss_pct) {} }
                        td.figure { (quantity(expected.level, metric.unit())) }
                        td.figure { (baseline.runs) }
                    }
                } }
            } }
        }
    })
}
