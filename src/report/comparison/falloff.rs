//! The speed that each side keeps as the context grows.

use std::collections::BTreeSet;

use crate::report::{Column, Document, Line, Table};
use crate::stats::compare::Falloff;

/// Of a finer sweep, evenly spaced depths are shown. JSON has them all.
const MOST_DEPTHS: usize = 10;

/// `sides` are steepest first.
pub fn document(sides: &[Falloff], label: impl Fn(&str) -> String) -> Document {
    let mut document = Document::default();
    let [steepest, .., flattest] = sides else { return document };
    let share = |kept: f64| format!("{:.0}%", 100.0 * kept);
    let (least, most) = steepest.depths;
    let kept =
        format!("{} of the speed at depth {least} is left at depth {most}", share(steepest.kept));
    document.paragraph(if share(steepest.kept) == share(flattest.kept) {
        Line::from(format!("The sides are alike: {kept}."))
    } else {
        let line = Line::default()
            .code(label(&steepest.side))
            .text(format!(" falls off fastest: {kept}, "));
        line.text(format!("against {} for ", share(flattest.kept)))
            .code(label(&flattest.side))
            .text(".")
    });

    let depths: BTreeSet<_> = steepest.by_test.values().flat_map(|depths| depths.keys()).collect();
    let step = depths.len().div_ceil(MOST_DEPTHS).max(1);
    let depths: BTreeSet<_> = depths.into_iter().rev().step_by(step).collect();
    let mut columns = vec![Column::text("Side"), Column::text("Test")];
    columns.extend(depths.iter().map(|depth| Column::figure(format!("d{depth}"))));
    let mut rows = Vec::new();
    for side in sides {
        for (test, kept) in &side.by_test {
            let shares =
                depths.iter().map(|depth| kept.get(depth).copied().map(share).unwrap_or_default());
            let names = [Line::default().code(label(&side.side)), Line::from(*test)];
            rows.push(names.into_iter().chain(shares.map(Line::from)).collect());
        }
    }
    document.table(Table { columns, rows });
    document
}
