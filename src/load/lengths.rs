//! The input and output length of each request: for one config, the same every night.

use crate::model::Serving;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub input: u32,
    pub output: u32,
}

pub struct Lengths {
    load: Serving,
    left: u32,
    rng: fastrand::Rng,
}

impl Lengths {
    pub fn of_measured(load: &Serving) -> Self {
        Self { load: *load, left: load.num_prompts, rng: fastrand::Rng::with_seed(0) }
    }

    /// A sequence of its own, so that the number of warm-ups has no bearing on what is measured.
    pub fn of_warmups(load: &Serving) -> Self {
        Self { load: *load, left: load.warmups, rng: fastrand::Rng::with_seed(1) }
    }

    /// As in ATOM's `benchmark_serving`: uniform from `floor(ratio * nominal)` to `nominal`.
    fn draw(&mut self, nominal: u32) -> u32 {
        let shortest = (f64::from(nominal) * self.load.range_ratio) as u32;
        self.rng.u32(shortest.min(nominal)..=nominal).max(1)
    }
}

impl Iterator for Lengths {
    type Item = Size;

    fn next(&mut self) -> Option<Size> {
        self.left = self.left.checked_sub(1)?;
        Some(Size { input: self.draw(self.load.isl), output: self.draw(self.load.osl) })
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// Other lengths would move every stored baseline, so an upgrade of the generator must show.
    #[test]
    fn the_sequence_is_fixed_for_good() {
        let sizes = Lengths::of_measured(&Serving::new(1024, 1024, 4)).take(3);
        let sizes = sizes.map(|size| (size.input, size.output)).collect_vec();
        assert_eq!(sizes, [(932, 838), (941, 850), (896, 1020)]);
    }

    #[test]
    fn lengths_fill_atoms_range() {
        let sizes = Lengths::of_measured(&Serving::new(1024, 10, 500)).collect_vec();
        assert_eq!(sizes.len(), 5000);
        assert_eq!(sizes.iter().map(|size| size.input).minmax().into_option(), Some((819, 1024)));
        assert_eq!(sizes.iter().map(|size| size.output).minmax().into_option(), Some((8, 10)));
    }
}
