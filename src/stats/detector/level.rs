//! A stretch of runs over which a config ran at one speed.

use std::collections::VecDeque;

use super::Point;
use crate::stats::robust::median;

/// Runs remembered. More would sharpen little, and follow a change in the noise more slowly.
pub const MEMORY: usize = 40;
/// Points further than this many standard deviations from the centre pull no harder on it.
const PULL: f64 = 1.5;
/// The variance of such a centre, over that of a plain mean of points without spikes.
const INEFFICIENCY: f64 = 1.3;

#[derive(Clone, Debug)]
pub struct Level {
    /// Oldest first, never empty.
    pub points: VecDeque<Point>,
    /// How many of the newest points may be the start of a change, and are kept out of the centre.
    pub doubtful: usize,
    pub centre: f64,
    /// How many points the centre rests on.
    pub support: usize,
}

impl Level {
    /// The level that `points` have just been found to stand at.
    pub fn of(points: impl IntoIterator<Item = Point>) -> Self {
        let points: VecDeque<Point> =
            points.into_iter().map(|point| Point { fair: point.cost, ..point }).collect();
        let centre = median(points.iter().map(|point| point.cost)).expect("a level has points");
        Self { support: points.len(), points, doubtful: 0, centre }
    }

    pub fn push(&mut self, point: Point) {
        if self.points.len() == MEMORY {
            self.points.pop_front();
        }
        self.points.push_back(point);
        self.doubtful += 1;
    }

    pub fn newest(&self) -> &Point {
        self.points.back().expect("a level has points")
    }

    pub fn settled(&self) -> impl DoubleEndedIterator<Item = &Point> + ExactSizeIterator + Clone {
        self.points.range(..self.points.len() - self.doubtful)
    }

    pub fn settled_part(&self, scale: f64) -> Self {
        let mut part = Self { points: self.settled().copied().collect(), doubtful: 0, ..*self };
        part.recentre(scale);
        part
    }

    /// The points from `run` on, but for the level's first: a change needs something before it.
    pub fn since(&self, run: usize) -> impl DoubleEndedIterator<Item = &Point> + ExactSizeIterator {
        self.points.range(self.points.partition_point(|point| point.run < run).max(1)..)
    }

    /// Takes out the points from `run` on, as a level of their own.
    pub fn split_off(&mut self, run: usize) -> Self {
        let moved = self.since(run).len();
        self.doubtful = 0;
        Self::of(self.points.split_off(self.points.len() - moved))
    }

    pub fn shift(&mut self, loss: f64) {
        self.centre += loss;
        for point in &mut self.points {
            (point.cost, point.fair) = (point.cost + loss, point.fair + loss);
        }
    }

    /// One step of Huber's estimate, from the median.
    pub fn recentre(&mut self, scale: f64) {
        let costs = self.settled().map(|point| point.fair);
        let middle = median(costs.clone()).expect("the first point is settled");
        let pull = |cost: f64| (cost - middle).clamp(-PULL * scale, PULL * scale);
        let support = costs.len();
        self.centre = middle + costs.map(pull).sum::<f64>() / support as f64;
        self.support = support;
    }

    /// How far the centre may be from the truth, as a variance.
    pub fn variance(&self, scale: f64) -> f64 {
        variance_of_centre(scale, self.support)
    }

    /// Each settled point's distance from the centre, made up for the point's own pull on it.
    pub fn residuals(&self) -> impl Iterator<Item = (usize, f64)> {
        let count = self.settled().len() as f64;
        let stretch = (count / (count - 1.0)).sqrt();
        let points = self.settled().filter(move |_| count > 1.0);
        points.map(move |point| (point.run, stretch * (point.fair - self.centre)))
    }
}

pub fn variance_of_centre(scale: f64, points: usize) -> f64 {
    scale * scale * (INEFFICIENCY / points as f64).min(1.0)
}
