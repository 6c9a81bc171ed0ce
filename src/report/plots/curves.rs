//! Charts of one moment: how a change, or speed itself, runs along a sweep.

use itertools::Itertools;

use super::axis::Axis;
use super::chart::{Chart, Ink, Layer, Point, Shape, Tip, mark_of};
use super::series::{Curves, Series, by_sweep};
use super::{reading, shortened};
use crate::model::dimension::{CONCURRENCY, DEPTH};
use crate::model::{Metric, fact};
use crate::report::figures::heading;
use crate::report::judged::{Dimensions, worst_first};
use crate::stats::{JudgedConfig, JudgedMetric};

pub const KEY: &str = "Change against the baseline. Bars: 95% interval.";

const SERIES_STYLES: [(Shape, Ink); 6] = [
    (Shape::Dot, Ink::Accent),
    (Shape::Square, Ink::Brown),
    (Shape::Diamond, Ink::Teal),
    (Shape::Ring, Ink::Failed),
    (Shape::Up, Ink::Text),
    (Shape::Down, Ink::Muted),
];
const MOST_RANKED: usize = 12;
const LONGEST_NAME: usize = 30;

/// The change along each sweep, the worst sweep first. Configs that form no curve share one chart.
pub fn changes<'a>(configs: impl IntoIterator<Item = &'a JudgedConfig>) -> Vec<Chart<'static>> {
    let mut configs = worst_first(configs);
    configs.retain(|judged| judged.telling().is_some_and(|(_, it)| it.change_pct.is_some()));

    let (mut charts, mut loose) = (Vec::new(), Vec::new());
    for (name, sweep) in by_sweep(configs) {
        let curves = Curves::of(sweep.iter().copied());
        let forms_curves = curves.series.len() <= SERIES_STYLES.len().min(sweep.len() - 1);
        match (curves.along, sweep[0].telling()) {
            (Some(along), Some((metric, _))) if forms_curves => {
                charts.push(change_along(name.to_string(), &curves, along, metric));
            }
            _ => loose.extend(sweep),
        }
    }
    charts.extend((!loose.is_empty()).then(|| ranking(&loose)));
    charts
}

fn change_along(title: String, curves: &Curves, along: &str, metric: Metric) -> Chart<'static> {
    let configs = || curves.series.iter().flat_map(|series| &series.configs);
    let positions = configs().filter_map(|it| curves.position(it)).sorted().dedup().collect_vec();
    let figures = configs().filter_map(|judged| judged.metrics.get(&metric));
    let x = Axis::steps(axis_title(along), positions.iter().map(i64::to_string).collect());
    let y = Axis::change(format!("Change in {metric} (%)"), figures.flat_map(reach));
    let mut chart = Chart::new(title, x, y);
    chart.layers.push(Layer::ThinLine(Ink::Muted, vec![(f64::MIN, 0.0), (f64::MAX, 0.0)]));
    for (index, (series, (shape, ink))) in curves.series.iter().zip(SERIES_STYLES).enumerate() {
        // Side by side, so that the bars of one series do not hide another's.
        let shift = (index as f64 - (curves.series.len() - 1) as f64 / 2.0)
            * 0.014
            * positions.len() as f64;
        let mut line = Vec::new();
        for judged in &series.configs {
            let Some(figures) = judged.metrics.get(&metric) else { continue };
            let Some(pct) = figures.change_pct else { continue };
            let x =
                positions.partition_point(|it| Some(*it) < curves.position(judged)) as f64 + shift;
            let bar = figures.interval_pct.map(|(low, high)| vec![(x, low), (x, high)]);
            chart.layers.extend(bar.map(|bar| Layer::ThinLine(ink, bar)));
            chart.layers.push(Layer::Mark(shape, ink, (x, pct)));
            chart.tips.push(tip(judged, metric, (x, pct)));
            line.push((x, pct));
        }
        chart.layers.push(Layer::Line(ink, line));
        chart
            .legend
            .extend((!series.name.is_empty()).then(|| (shape, ink, shortened(&series.name, 48))));
    }
    chart
}

/// The largest changes, one under the other.
fn ranking(configs: &[&JudgedConfig]) -> Chart<'static> {
    let shown =
        worst_first(configs.iter().copied()).into_iter().take(MOST_RANKED).rev().collect_vec();
    let y = names_axis(&shown);
    let rows = shown.iter().filter_map(|judged| Some((judged, judged.telling()?))).collect_vec();
    let metrics = rows.iter().map(|(_, (metric, _))| metric).unique().join(" or ");
    let x = Axis::change(
        format!("Change in {metrics} (%)"),
        rows.iter().flat_map(|(_, (_, it))| reach(it)),
    );
    let title = match configs.len() {
        ..=MOST_RANKED => "Each config".to_owned(),
        all => format!("The first {MOST_RANKED} of {all} configs"),
    };
    let mut chart = Chart::new(title, x, y);
    chart.layers.push(Layer::ThinLine(Ink::Muted, vec![(0.0, f64::MIN), (0.0, f64::MAX)]));
    for (row, (judged, (metric, figures))) in rows.into_iter().enumerate() {
        let (shape, ink) = mark_of(judged.verdict).unwrap_or((Shape::Dot, Ink::Accent));
        let at = (figures.change_pct.unwrap_or(0.0), row as f64);
        let bar = figures.interval_pct.map(|(low, high)| vec![(low, at.1), (high, at.1)]);
        chart.layers.extend(bar.map(|bar| Layer::ThinLine(ink, bar)));
        chart.layers.push(Layer::Mark(shape, ink, at));
        chart.tips.push(tip(judged, metric, at));
    }
    chart
}

/// A kernel's name is long, so each row has only the values that differ, under their names.
fn names_axis(configs: &[&JudgedConfig]) -> Axis {
    let dimensions = Dimensions::of(configs.iter().map(|judged| &judged.config));
    let mut names = configs.iter().map(|judged| dimensions.label(&judged.config)).collect_vec();
    let mut title = String::new();
    if configs.len() > 1 && names.iter().any(|name| name.len() > LONGEST_NAME) {
        let all =
            configs.iter().flat_map(|judged| judged.config.dimensions().map(|(name, _)| name));
        let varying =
            all.unique().filter(|name| !configs.iter().map(|it| it.config.get(name)).all_equal());
        let varying = varying.collect_vec();
        let values = |judged: &JudgedConfig| {
            varying.iter().filter_map(|name| judged.config.get(name)).join(" ")
        };
        names = configs.iter().map(|judged| values(judged)).collect();
        title = shortened(&varying.join(" "), 2 * LONGEST_NAME);
    }
    Axis::steps(title, names.iter().map(|name| shortened(name, LONGEST_NAME)).collect())
}

/// Now against the baseline: for serving, throughput against each user's speed across concurrency;
/// for llama-bench, speed against depth.
pub fn speeds<'a>(sweep: impl IntoIterator<Item = &'a JudgedConfig>) -> Vec<Chart<'static>> {
    let curves = Curves::of(sweep);
    let chart = |series: &Series| match curves.along? {
        CONCURRENCY => frontier(series),
        DEPTH => against_depth(series),
        _ => None,
    };
    curves.series.iter().filter_map(chart).collect()
}

/// Picks a metric's value or its baseline.
type Side = fn(&JudgedMetric) -> Option<f64>;

fn frontier(series: &Series) -> Option<Chart<'static>> {
    let measured = series.configs.iter().filter(|judged| !judged.metrics.is_empty());
    let per_gpu = measured.clone().all(|judged| gpus(judged).is_some());
    let point = |judged: &JudgedConfig, side: Side| {
        let throughput = side(judged.metrics.get(&Metric::OutputThroughput)?)?;
        let tpot_ms = side(judged.metrics.get(&Metric::MeanTpot)?).filter(|tpot| *tpot > 0.0)?;
        Some((1000.0 / tpot_ms, throughput / gpus(judged).filter(|_| per_gpu).unwrap_or(1.0)))
    };
    let y = if per_gpu {
        "Throughput per GPU (tok/s)"
    } else {
        "Throughput (tok/s), GPU count not recorded"
    };
    let mut chart =
        now_and_baseline(series, Metric::OutputThroughput, "Speed per user (tok/s)", y, point)?;
    chart.layers.extend(measured.filter_map(|judged| {
        let name = format!("c={}", judged.config.get(CONCURRENCY)?);
        Some(Layer::Label(point(judged, |it| Some(it.value))?, name))
    }));
    Some(chart)
}

fn against_depth(series: &Series) -> Option<Chart<'static>> {
    let metric = series.configs.iter().find_map(|judged| judged.metrics.keys().next().copied())?;
    let point = |judged: &JudgedConfig, side: Side| {
        Some((judged.config.number(DEPTH)? as f64, side(judged.metrics.get(&metric)?)?))
    };
    now_and_baseline(
        series,
        metric,
        &axis_title(DEPTH),
        &heading(metric.label(), metric.unit()),
        point,
    )
}

fn now_and_baseline(
    series: &Series,
    metric: Metric,
    x: &str,
    y: &str,
    point: impl Fn(&JudgedConfig, Side) -> Option<Point>,
) -> Option<Chart<'static>> {
    let now = series.configs.iter().filter_map(|it| Some((*it, point(it, |it| Some(it.value))?)));
    let now = Some(now.collect_vec()).filter(|points| points.len() > 1)?;
    let before = series.configs.iter().filter_map(|it| point(it, |it| it.baseline)).collect_vec();
    let all = || now.iter().map(|(_, at)| at).chain(&before).chain([&(0.0, 0.0)]);
    let x = Axis::linear(x.into(), all().map(|at| at.0));
    let mut chart =
        Chart::new(series.name.clone(), x, Axis::linear(y.into(), all().map(|at| at.1)));
    chart.legend.push((Shape::Dot, Ink::Accent, "now".into()));
    chart.legend.extend(before.first().map(|_| (Shape::Ring, Ink::Muted, "baseline".into())));
    chart.layers.extend(before.iter().map(|at| Layer::Mark(Shape::Ring, Ink::Muted, *at)));
    chart.layers.push(Layer::ThinLine(Ink::Muted, before));
    chart.layers.push(Layer::Line(Ink::Accent, now.iter().map(|(_, at)| *at).collect()));
    for (judged, at) in now {
        chart.layers.push(Layer::Mark(Shape::Dot, Ink::Accent, at));
        chart.tips.push(tip(judged, metric, at));
    }
    Some(chart)
}

fn gpus(judged: &JudgedConfig) -> Option<f64> {
    let value = |metric: Metric| judged.metrics.get(&metric).map(|figures| figures.value);
    let implied =
        || Some(value(Metric::OutputThroughput)? / value(Metric::OutputThroughputPerGpu)?);
    let recorded = || judged.setup.environment.get(fact::GPU_COUNT)?.parse().ok();
    implied().or_else(recorded).filter(|gpus| gpus.is_normal())
}

fn axis_title(dimension: &str) -> String {
    match dimension {
        CONCURRENCY => "Concurrency (requests)".into(),
        DEPTH => "Context depth (tokens)".into(),
        other => other.into(),
    }
}

/// The changes that an axis must cover to show this one.
fn reach(figures: &JudgedMetric) -> impl Iterator<Item = f64> {
    figures.interval_pct.into_iter().flat_map(|(low, high)| [low, high]).chain(figures.change_pct)
}

fn tip(judged: &JudgedConfig, metric: Metric, at: Point) -> Tip<'static> {
    Tip { at, text: format!("{}\n{}", reading(judged, metric), judged.config), run: None }
}
