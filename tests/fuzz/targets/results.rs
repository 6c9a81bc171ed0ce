//! Other tools' results, through to a comparison and its report.
#![no_main]

use perfhound::formats::results::{self, Given, Sides};
use perfhound::model::{Origin, Policy, RunInfo};
use perfhound::report::comparison;
use perfhound::stats::compare::{Comparison, Side};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let paths = [perfhound_fuzz::file("results", data)];
    let Ok(mut reading) = results::read(&paths, &Given::default()) else { return };
    let all = reading.batches.iter().flat_map(|batch| &batch.results);
    let values = all.flat_map(|it| it.outcome.measurements()).flat_map(|it| it.metrics.values());
    assert!(values.into_iter().all(|value| value.is_finite()));

    let again = results::Reading { batches: reading.batches.clone(), ..Default::default() };
    let _ = reading.to_import("default", &[]);
    let Ok(Sides { sides, .. }) = Sides::within(again) else { return };
    let sides = sides.into_iter().map(|it| Side {
        name: it.source,
        results: it.results,
        is_selection: it.is_selection,
    });
    let info = RunInfo::new(Default::default(), "fuzz", "head", Origin::Manual, "default");
    if let [base, head] = sides.collect::<Vec<_>>().as_slice()
        && let Ok(compared) = Comparison::of_change(info, base, head, Policy::default())
    {
        comparison::document(&compared, &[]).to_markdown();
    }
});
