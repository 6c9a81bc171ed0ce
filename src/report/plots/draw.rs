//! Draws a chart on any plotters backend.

use std::sync::Once;

use itertools::Itertools;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;
use super::chart::{Chart, Ink, Layer, Point, Shape};
use crate::report::inert;

// Sizes here are in backend pixels, of which two make one on the screen.
const FONT: &str = "sans-serif";
const FONT_SIZE: i32 = 29;
const ROW: i32 = 32;
const MARGIN: i32 = 26;
/// Closer ticks would blur into a bar, and a year of them would be most of a page.
const TICK_SPACING: u32 = 14;

pub type Pixel = (i32, i32);
type Drawn<DB, T = ()> = Result<T, DrawingAreaErrorKind<<DB as DrawingBackend>::ErrorType>>;

pub struct Canvas<'a, DB: DrawingBackend> {
    area: &'a DrawingArea<DB, Shift>,
    /// The corners of the labels so far, which later ones keep clear of.
    taken: Vec<(Pixel, Pixel)>,
    /// Of two rules in one place, the first is drawn.
    ruled: Vec<i32>,
    last_tick: Option<i32>,
}

impl<'a, DB: DrawingBackend> Canvas<'a, DB> {
    pub fn new(area: &'a DrawingArea<DB, Shift>) -> Self {
        static BUNDLED_FONT: Once = Once::new();
        BUNDLED_FONT.call_once(|| {
            let registered = register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
            assert!(registered.is_ok(), "the bundled font is valid");
        });
        Self { area, taken: Vec::new(), ruled: Vec::new(), last_tick: None }
    }

    /// Returns where each of the chart's tips lies.
    pub fn chart(&mut self, chart: &Chart) -> Drawn<DB, Vec<Pixel>> {
        let (width, height) = self.size();
        self.text(&chart.y.title, Ink::Muted, (0, ROW / 2), HPos::Left)?;
        // The names of rules have the row that a chart with several series gives to its legend.
        let legend_height = self.legend(chart)?.max(ROW);
        let widest =
            |axis: &Axis| axis.ticks.iter().map(|(_, it)| self.width_of(it)).max().unwrap_or(0);
        let left_margin = widest(&chart.y).max(70) + 14;
        let x_axis = chart
            .x
            .thinned(f64::from(widest(&chart.x) + 8) / f64::from(width - left_margin - MARGIN));
        let mut context = ChartBuilder::on(self.area)
            .margin_top(ROW + 14 + legend_height)
            .margin_right(MARGIN)
            .x_label_area_size(2 * ROW + 6)
            .y_label_area_size(left_margin)
            .build_cartesian_2d(x_axis.clone(), chart.y.clone())?;
        let (areas, strokes): (Vec<_>, Vec<_>) = chart
            .layers
            .iter()
            .partition(|layer| matches!(layer, Layer::Shade(..) | Layer::Band(_)));

        let (coordinates, (left, top)) =
            (context.as_coord_spec().clone(), self.area.get_base_pixel());
        let place = |point: Point| {
            let (x, y) = coordinates.translate(&point);
            (x - left, y - top)
        };
        let (plot_left, plot_top) = place((f64::MIN, f64::MAX));
        self.taken.push(((0, plot_top), (plot_left - 8, height)));
        areas.into_iter().try_for_each(|layer| self.layer(layer, &place))?;
        context
            .configure_mesh()
            .disable_x_mesh()
            .bold_line_style(Ink::Grid.color().stroke_width(2))
            .axis_style(TRANSPARENT)
            .set_all_tick_mark_size(5)
            .label_style(style(Ink::Muted))
            .draw()?;
        for (tick, _) in &x_axis.ticks {
            let (x, y) = place((*tick, f64::MIN));
            self.path(vec![(x, y), (x, y + 6)], Ink::Muted, 2)?;
        }
        self.path(vec![place((f64::MIN, f64::MIN)), place((f64::MAX, f64::MIN))], Ink::Muted, 2)?;
        self.text(&chart.x.title, Ink::Muted, (width - MARGIN, height - ROW / 2), HPos::Right)?;
        strokes.into_iter().try_for_each(|layer| self.layer(layer, &place))?;
        Ok(chart.tips.iter().map(|tip| place(tip.at)).collect())
    }

    /// One line of text at the top left, cut to the width of the area.
    pub fn caption(&self, text: &str, ink: Ink) -> Drawn<DB> {
        let room = self.size().0 - MARGIN;
        let length = text.chars().count();
        let fitting = length * room as usize / self.width_of(text).max(room) as usize;
        self.text(&super::shortened(text, fitting), ink, (0, ROW / 2), HPos::Left)
    }

    /// Returns its height.
    fn legend(&self, chart: &Chart) -> Drawn<DB, i32> {
        let (mut x, mut rows) = (self.size().0, 0);
        for (shape, ink, name) in &chart.legend {
            let width = self.width_of(name) + 2 * MARGIN;
            if x + width > self.size().0 {
                (x, rows) = (0, rows + 1);
            }
            let y = rows * ROW + ROW / 2 + 2;
            self.mark(*shape, *ink, (x + 10, y))?;
            self.text(name, Ink::Text, (x + MARGIN + 2, y), HPos::Left)?;
            x += width;
        }
        Ok(rows * ROW)
    }

    fn layer(&mut self, layer: &Layer, place: &impl Fn(Point) -> Pixel) -> Drawn<DB> {
        let path = |points: &[Point]| without_redundant(points.iter().copied().map(place));
        let edges = |x: f64| (place((x, f64::MAX)), place((x, f64::MIN)));
        match layer {
            Layer::Shade(from, to) => {
                let corners = [edges(*from).0, edges(*to).1];
                self.area.draw(&Rectangle::new(corners, Ink::Shade.color().filled()))
            }
            Layer::Band(points) => {
                let upper = points.iter().map(|&(x, _, high)| place((x, high)));
                let lower = points.iter().rev().map(|&(x, low, _)| place((x, low)));
                self.area
                    .draw(&Polygon::new(without_redundant(upper.chain(lower)), Ink::Band.color()))
            }
            Layer::Line(ink, points) => self.path(path(points), *ink, 3),
            Layer::ThinLine(ink, points) => self.path(path(points), *ink, 2),
            Layer::Mark(shape, ink, point) => self.mark(*shape, *ink, place(*point)),
            Layer::Tick(x) => {
                let (x, y) = edges(*x).0;
                if self.last_tick.is_some_and(|last| last.abs_diff(x) < TICK_SPACING) {
                    return Ok(());
                }
                self.last_tick = Some(x);
                self.path(vec![(x, y - 7), (x, y)], Ink::Muted, 1)
            }
            Layer::Rule(ink, x, name) => {
                let ((x, top), bottom) = edges(*x);
                let is_named =
                    self.label(name, *ink, (x, top - ROW + 6), [HPos::Left, HPos::Right])?;
                if self.ruled.contains(&x) {
                    return Ok(());
                }
                self.ruled.push(x);
                self.path(vec![(x, if is_named { top - ROW } else { top }), bottom], *ink, 2)
            }
            Layer::Label(point, name) => {
                let (x, y) = place(*point);
                self.label(name, Ink::Muted, (x, y + ROW / 2), [HPos::Right, HPos::Left]).map(drop)
            }
        }
    }

    /// Writes `text` beside a pixel, with the first of the `anchors` that leaves it room, if any does.
    fn label(
        &mut self,
        text: &str,
        ink: Ink,
        (x, y): Pixel,
        anchors: [HPos; 2],
    ) -> Drawn<DB, bool> {
        let width = self.width_of(text);
        for anchor in anchors {
            let (start, left) = match anchor {
                HPos::Left => (x + 8, x + 8),
                _ => (x - 8, x - 8 - width),
            };
            let (from, to) = ((left - 6, y - ROW / 2), (left + width + 6, y + ROW / 2));
            let is_clear = |(a, b): &(Pixel, Pixel)| {
                to.0 <= a.0 || b.0 <= from.0 || to.1 <= a.1 || b.1 <= from.1
            };
            if left >= 0 && to.0 <= self.size().0 && self.taken.iter().all(is_clear) {
                self.taken.push((from, to));
                return self.text(text, ink, (start, y), anchor).map(|()| true);
            }
        }
        Ok(false)
    }

    fn mark(&self, shape: Shape, ink: Ink, (x, y): Pixel) -> Drawn<DB> {
        let around =
            |offsets: &[Pixel]| offsets.iter().map(|(dx, dy)| (x + dx, y + dy)).collect_vec();
        let polygon =
            |offsets: &[Pixel]| self.area.draw(&Polygon::new(around(offsets), ink.color()));
        match shape {
            Shape::Speck => self.area.draw(&Circle::new((x, y), 4, ink.color().filled())),
            Shape::Dot => self.area.draw(&Circle::new((x, y), 7, ink.color().filled())),
            Shape::Ring => self.area.draw(&Circle::new((x, y), 7, ink.color().stroke_width(3))),
            Shape::Square => polygon(&[(-6, -6), (6, -6), (6, 6), (-6, 6)]),
            Shape::Diamond => polygon(&[(0, -9), (9, 0), (0, 9), (-9, 0)]),
            Shape::Down => polygon(&[(-9, -7), (9, -7), (0, 9)]),
            Shape::Up => polygon(&[(-9, 7), (9, 7), (0, -9)]),
            Shape::Cross => {
                self.path(around(&[(-7, -7), (7, 7)]), ink, 3)?;
                self.path(around(&[(-7, 7), (7, -7)]), ink, 3)
            }
        }
    }

    fn path(&self, pixels: Vec<Pixel>, ink: Ink, width: u32) -> Drawn<DB> {
        self.area.draw(&PathElement::new(pixels, ink.color().stroke_width(width)))
    }

    fn text(&self, text: &str, ink: Ink, at: Pixel, anchor: HPos) -> Drawn<DB> {
        self.area.draw_text(&inert(text), &style(ink).pos(Pos::new(anchor, VPos::Center)), at)
    }

    fn size(&self) -> (i32, i32) {
        let (width, height) = self.area.dim_in_pixel();
        (width as i32, height as i32)
    }

    fn width_of(&self, text: &str) -> i32 {
        self.area.estimate_text_size(text, &style(Ink::Text)).map_or(0, |(width, _)| width as i32)
    }
}

fn style(ink: Ink) -> TextStyle<'static> {
    (FONT, FONT_SIZE).into_font().color(&ink.color())
}

/// Leaves out repeated pixels and the inside of level stretches, which are most of a baseline.
fn without_redundant(pixels: impl Iterator<Item = Pixel>) -> Vec<Pixel> {
    let mut kept: Vec<Pixel> = Vec::new();
    for pixel in pixels.dedup() {
        if let [.., before, last] = kept[..]
            && before.1 == last.1
            && last.1 == pixel.1
            && (before.0 < last.0) == (last.0 < pixel.0)
        {
            kept.pop();
        }
        kept.push(pixel);
    }
    kept
}
