//! Charts as SVG, for pages, and as PNG, for issues.

use anyhow::Result;
use plotters::prelude::*;

use super::chart::{Chart, Ink};
use super::draw::{Canvas, HEIGHT, Pixel, WIDTH};

const PADDING: u32 = 24;
const CAPTION_HEIGHT: u32 = 40;

/// The picture, and where in it each of the chart's tips lies.
pub fn svg(chart: &Chart) -> (String, Vec<Pixel>) {
    let mut svg = String::new();
    let tips = Canvas::new(&SVGBackend::with_string(&mut svg, (WIDTH, HEIGHT)).into_drawing_area())
        .chart(chart)
        .expect("drawing into a string, with the bundled font, cannot fail");
    (svg, tips)
}

/// The charts two abreast on white, each under its title, above a `key` that explains them.
pub fn png(charts: &[Chart], key: &[&str]) -> Result<Vec<u8>> {
    let (cell_width, cell_height) = (WIDTH + PADDING, CAPTION_HEIGHT + HEIGHT + PADDING);
    let columns = charts.len().clamp(1, 2) as u32;
    let key_top = PADDING + (charts.len() as u32).div_ceil(columns) * cell_height;
    let key_lines = Vec::from_iter(key.chunks(columns as usize).map(|parts| parts.join(" ")));
    let width = PADDING + columns * cell_width;
    let height = key_top + key_lines.len() as u32 * CAPTION_HEIGHT + PADDING / 2;

    let mut pixels = vec![u8::MAX; (width * height * 3) as usize];
    {
        let root = BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
        let part = |corner: (u32, u32), size: (u32, u32)| root.clone().shrink(corner, size);
        for (index, chart) in (0..).zip(charts) {
            let (x, y) =
                (PADDING + index % columns * cell_width, PADDING + index / columns * cell_height);
            Canvas::new(&part((x, y), (WIDTH, CAPTION_HEIGHT))).caption(&chart.title, Ink::Text)?;
            Canvas::new(&part((x, y + CAPTION_HEIGHT), (WIDTH, HEIGHT))).chart(chart)?;
        }
        for (index, line) in (0..).zip(&key_lines) {
            let area = part((PADDING, key_top + index * CAPTION_HEIGHT), (width, CAPTION_HEIGHT));
            Canvas::new(&area).caption(line, Ink::Muted)?;
        }
    }

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}
