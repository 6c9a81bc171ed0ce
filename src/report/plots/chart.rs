//! What a plot shows, apart from how it is drawn.

use plotters::style::RGBColor;

use super::axis::Axis;
use crate::model::RunInfo;
use crate::stats::Verdict;

pub type Point = (f64, f64);

pub struct Chart<'a> {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    /// Drawn in order.
    pub layers: Vec<Layer>,
    pub legend: Vec<(Shape, Ink, String)>,
    pub tips: Vec<Tip<'a>>,
}

pub enum Layer {
    /// The full height between two values of x.
    Shade(f64, f64),
    /// For each x, a lower and an upper y.
    Band(Vec<(f64, f64, f64)>),
    Line(Ink, Vec<Point>),
    ThinLine(Ink, Vec<Point>),
    Mark(Shape, Ink, Point),
    /// A small stroke on the top edge.
    Tick(f64),
    /// A vertical line, named where there is room.
    Rule(Ink, f64, String),
    /// Beside a point, where there is room.
    Label(Point, String),
}

/// What a page says when the pointer is near a point.
pub struct Tip<'a> {
    pub at: Point,
    pub text: String,
    pub run: Option<&'a RunInfo>,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Speck,
    Dot,
    Ring,
    Square,
    Diamond,
    Down,
    Up,
    Cross,
}

/// A colour by its job. A page's style sheet has a variable of each name, for light and dark.
#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Ink {
    Text,
    Muted,
    Grid,
    Band,
    Shade,
    Accent,
    Regressed,
    Suspect,
    Improved,
    Failed,
    Teal,
    Brown,
}

impl Ink {
    /// On white.
    pub fn color(self) -> RGBColor {
        let [_, red, green, blue] = u32::to_be_bytes(match self {
            Self::Text => 0x1c2330,
            Self::Muted => 0x5f6b7c,
            Self::Grid => 0xe4e8ee,
            Self::Band => 0xdbe5f4,
            Self::Shade => 0xfde9e7,
            Self::Accent => 0x2160c4,
            Self::Regressed => 0xc9281e,
            Self::Suspect => 0xa86400,
            Self::Improved => 0x17794a,
            Self::Failed => 0x8a3fc0,
            Self::Teal => 0x0b8a94,
            Self::Brown => 0x96582a,
        });
        RGBColor(red, green, blue)
    }
}

impl Chart<'_> {
    pub fn new(title: String, x: Axis, y: Axis) -> Self {
        Self { title, x, y, layers: Vec::new(), legend: Vec::new(), tips: Vec::new() }
    }
}

/// A verdict that stands out has a shape of its own, so that colour is never the only signal.
pub fn mark_of(verdict: Verdict) -> Option<(Shape, Ink)> {
    match verdict {
        Verdict::Regressed => Some((Shape::Down, Ink::Regressed)),
        Verdict::Suspect => Some((Shape::Ring, Ink::Suspect)),
        Verdict::Improved => Some((Shape::Up, Ink::Improved)),
        Verdict::Failed | Verdict::Missing => Some((Shape::Cross, Ink::Failed)),
        Verdict::New | Verdict::Ok => None,
    }
}
