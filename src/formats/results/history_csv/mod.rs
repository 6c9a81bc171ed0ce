//! History as CSV: a row for each config of each run. Rows with one timestamp are one run.

mod columns;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::delimited::{Row, Sheet};
use super::identity::folded;
use super::number::{Decimals, is_blank};
use super::time::DateOrder;
use super::{Batch, Given, Input, Remarks, outcome};
use crate::model::{
    Config, ConfigResult, Metric, Metrics, Origin, Outcome, Role, Setup, Value, dimension, fact,
};
use columns::Column;

const SERVING: [&str; 4] =
    [dimension::MODEL, dimension::ISL, dimension::OSL, dimension::CONCURRENCY];

pub fn read(input: &Input, remarks: &mut Remarks) -> Result<Vec<Batch>> {
    let is_judged =
        |name: &String| Metric::from_name(name).is_some_and(|it| it.role() != Role::Context);
    let Some(sheet) = Sheet::find(input.text, |names| names.iter().any(is_judged))? else {
        return Ok(Vec::new());
    };
    let history = History::new(&sheet, input.given)?;
    history.remark(remarks);
    let (mut runs, mut places, mut passes) = (Vec::new(), HashMap::new(), HashMap::new());
    let (mut configs, mut setups) = (HashMap::new(), HashMap::new());
    let run_cells = history.places(|it| matches!(it, Column::Timestamp | Column::Commit));
    let config_cells = history.places(|it| matches!(it, Column::Dimension(_) | Column::Variant));
    let setup_cells = history
        .places(|it| matches!(it, Column::Method(_) | Column::Environment(_) | Column::Label(_)));
    let is_dated = history.columns.contains(&Column::Timestamp);
    for row in &sheet.rows {
        let mut add = || -> Result<()> {
            history.check_width(row)?;
            let config = once(&mut configs, row, &config_cells, || history.config(row))?.clone();
            let setup = once(&mut setups, row, &setup_cells, || Ok(history.setup(row)))?.clone();
            let (run, batches) =
                once(&mut places, row, &run_cells, || Ok((runs.len(), Vec::new())))?;
            // With no times, a config's next row may be another night's, so it has another batch.
            let pass = match is_dated {
                true => 0,
                false => {
                    *passes.entry((*run, config.clone())).and_modify(|it| *it += 1).or_insert(0)
                }
            };
            if pass == batches.len() {
                batches.push(runs.len());
                runs.push(history.run(row, remarks)?);
            }
            let result = ConfigResult::new(config, setup, history.outcome(row)?);
            runs[batches[pass]].results.push(result);
            Ok(())
        };
        add().with_context(|| format!("line {}", row.line))?;
    }
    Ok(runs)
}

/// Many rows share a config, a setup or a run, so each is made once for the cells that it is made of.
fn once<'made, 'text, T>(
    made: &'made mut HashMap<Vec<&'text str>, T>,
    row: &'text Row,
    cells: &[usize],
    make: impl FnOnce() -> Result<T>,
) -> Result<&'made mut T> {
    Ok(match made.entry(cells.iter().map(|at| row.cell(*at)).collect()) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(make()?),
    })
}

/// pandas writes the whole numbers of a column with gaps as `2.0`.
fn without_zeros(cell: &str) -> &str {
    cell.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(cell)
}

struct History<'a> {
    sheet: &'a Sheet,
    given: &'a Given,
    columns: Vec<Column>,
    decimals: Decimals,
    dates: DateOrder,
}

impl<'a> History<'a> {
    fn new(sheet: &'a Sheet, given: &'a Given) -> Result<Self> {
        ensure!(!sheet.rows.is_empty(), "it has a header and no rows");
        let columns = Column::of_sheet(sheet);
        let cells = |wanted: fn(&Column) -> bool| {
            let places = columns.iter().positions(wanted).collect_vec();
            sheet.rows.iter().cartesian_product(places).map(|(row, at)| row.cell(at))
        };
        let times = columns.iter().positions(|it| *it == Column::Timestamp);
        let times = times.map(|at| &sheet.columns[at]).collect_vec();
        ensure!(
            times.len() < 2,
            "`{}` could each be the time; keep one",
            times.iter().join("` and `")
        );
        let decimals = Decimals::of(cells(|it| matches!(it, Column::Metric(_))));
        let dates = DateOrder::of(cells(|it| *it == Column::Timestamp).unique());
        Ok(Self { sheet, given, columns, decimals, dates })
    }

    fn places(&self, wanted: fn(&Column) -> bool) -> Vec<usize> {
        self.columns.iter().positions(wanted).collect()
    }

    fn cells<'row>(&self, row: &'row Row) -> impl Iterator<Item = (&Column, &'row str)> {
        self.columns.iter().enumerate().map(|(at, column)| (column, row.cell(at)))
    }

    fn cell<'row>(&self, row: &'row Row, wanted: &Column) -> Option<&'row str> {
        let at = self.columns.iter().position(|column| column == wanted)?;
        Some(row.cell(at)).filter(|cell| !is_blank(cell))
    }

    fn has(&self, name: &str) -> bool {
        self.columns.contains(&Column::Dimension(name.into()))
            || self.given.dimensions().iter().any(|(given, _)| *given == name)
    }

    fn remark(&self, remarks: &mut Remarks) {
        for (name, column) in self.sheet.columns.iter().zip(&self.columns) {
            if *column == Column::Unknown && !name.is_empty() {
                remarks.skip("unknown columns", name);
            }
        }
        for row in &self.sheet.strays {
            remarks.skip_line("lines that are not rows", row.line);
        }
    }

    /// A lost or stray separator would put figures under the wrong heading.
    fn check_width(&self, row: &Row) -> Result<()> {
        let (width, columns) = (row.width(), self.columns.len());
        let lacks_only_facts = self.columns.iter().skip(width).all(|column| {
            matches!(
                column,
                Column::Environment(_) | Column::Origin | Column::Label(_) | Column::Unknown
            )
        });
        ensure!(
            row.fits(columns) || (width < columns && lacks_only_facts),
            "it has {width} cells under a header of {columns}"
        );
        Ok(())
    }

    fn run(&self, row: &Row, remarks: &mut Remarks) -> Result<Batch> {
        let mut run = Batch { is_history: true, lacks: self.lacks(), ..Batch::default() };
        for (column, cell) in self.cells(row) {
            match column {
                Column::Timestamp => run.timestamp = Some(self.dates.time(cell)?),
                Column::Commit if is_blank(cell) => {
                    ensure!(self.given.commit.is_some(), "the commit is empty; give --commit");
                }
                Column::Commit => run.commit = Some(cell.to_owned()),
                Column::Origin if !is_blank(cell) => match cell.parse::<Origin>() {
                    Ok(origin) => run.origin = Some(origin),
                    Err(_) => remarks.skip("origins other than nightly and manual", cell),
                },
                Column::Label(name) => run.labels.push(name.clone()),
                _ => {}
            }
        }
        Ok(run)
    }

    /// Only a serving sweep must have lengths and a concurrency.
    fn lacks(&self) -> Vec<&'static str> {
        let has_its_own = self.columns.iter().any(|column| {
            matches!(column, Column::Dimension(name) if name != dimension::ENGINE && !SERVING.contains(&name.as_str()))
        });
        let is_serving = self.columns.contains(&Column::Metric(Metric::OutputThroughput))
            && !self.has(dimension::TEST)
            && !self.has(dimension::OP);
        SERVING.into_iter().filter(|name| (is_serving || !has_its_own) && !self.has(name)).collect()
    }

    fn config(&self, row: &Row) -> Result<Config> {
        let mut dimensions: Vec<(&str, Value)> = self.given.dimensions();
        for (column, cell) in self.cells(row) {
            let Column::Dimension(name) = column else { continue };
            ensure!(!cell.contains('\u{fffd}'), "`{cell}` is not UTF-8; save the file as UTF-8");
            let value = match name.as_str() {
                _ if cell.is_empty() => {
                    let is_given = dimensions.iter().any(|(given, _)| given == name);
                    let is_needed = name == dimension::ENGINE || SERVING.contains(&name.as_str());
                    let is_serving = self.metrics(row)?.contains_key(&Metric::OutputThroughput);
                    ensure!(is_given || !is_needed || !is_serving, "the {name} is empty");
                    continue;
                }
                dimension::ENGINE => Value::Text(folded(cell)),
                dimension::MODEL => cell.into(),
                dimension::ISL | dimension::OSL | dimension::CONCURRENCY | dimension::DEPTH => {
                    self.decimals.whole(cell).context(name.clone())?.into()
                }
                _ => Value::parse(without_zeros(cell)),
            };
            dimensions.push((name, value));
        }
        if let Some(variant) = self.cell(row, &Column::Variant) {
            let model = dimensions.iter().rfind(|(name, _)| *name == dimension::MODEL);
            let model = model.map_or(variant.to_owned(), |(_, model)| format!("{model} {variant}"));
            dimensions.push((dimension::MODEL, Value::Text(model)));
        }
        Ok(Config::new(dimensions))
    }

    fn setup(&self, row: &Row) -> Arc<Setup> {
        let mut setup = Setup { method: self.given.method(), ..Setup::default() };
        for (column, cell) in self.cells(row).filter(|(_, cell)| !is_blank(cell)) {
            match column {
                // In the spelling that `run` records, so that `1.0` and `TRUE` keep their baseline.
                Column::Method(name) => {
                    let number = cell.replace(',', ".").parse::<f64>();
                    let value = number.map_or(cell.to_lowercase(), |number| number.to_string());
                    setup.method.insert((*name).into(), value)
                }
                Column::Environment(name) if *name == fact::TENSOR_PARALLEL => {
                    setup.environment.insert((*name).into(), without_zeros(cell).into())
                }
                Column::Environment(name) => setup.environment.insert((*name).into(), cell.into()),
                Column::Label(name) => {
                    setup.environment.insert(name.clone(), without_zeros(cell).into())
                }
                _ => None,
            };
        }
        Arc::new(setup)
    }

    fn outcome(&self, row: &Row) -> Result<Outcome> {
        let count = |column| self.cell(row, &column).and_then(|it| self.decimals.whole(it).ok());
        let (completed, sent) =
            (count(Column::Completed), count(Column::Method(fact::NUM_PROMPTS)));
        let metrics = self.metrics(row)?;
        let is_speed = |metric: &Metric| metric.role() == Role::Lead;
        let lacks_speed = !metrics.keys().any(is_speed)
            && self.columns.iter().any(|it| matches!(it, Column::Metric(it) if is_speed(it)));
        let failure = outcome::of_requests(completed, sent)
            .or_else(|| lacks_speed.then(|| outcome::failed("the row has no speed")));
        Ok(failure.unwrap_or_else(|| outcome::of(metrics)))
    }

    fn metrics(&self, row: &Row) -> Result<Metrics> {
        let mut metrics = Metrics::new();
        for (column, cell) in self.cells(row) {
            if let Column::Metric(metric) = column {
                let figure = self.decimals.figure(cell).context(metric.name())?;
                metrics.extend(figure.map(|value| (*metric, value)));
            }
        }
        Ok(metrics)
    }
}
