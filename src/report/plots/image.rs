//! Charts as SVG, for pages, and as PNG, for issues.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use plotters::prelude::*;
use strum::VariantArray;

use super::chart::{Chart, Ink};
use super::draw::{Canvas, Pixel};

const WIDTH: u32 = 840;
const HEIGHT: u32 = 480;
/// Each ink has this many tints in a picture's palette, for smooth edges.
const TINTS: u32 = 8;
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
pub fn png(charts: &[Chart], key: &str) -> Result<Vec<u8>> {
    let row_height = CAPTION_HEIGHT + HEIGHT + PADDING;
    let key_top = PADDING + charts.len().div_ceil(2) as u32 * row_height;
    let (width, height) = (2 * WIDTH + 3 * PADDING, key_top + CAPTION_HEIGHT + PADDING / 2);
    let mut pixels = vec![u8::MAX; (width * height * 3) as usize];
    {
        let root = BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
        let part = |corner: (u32, u32), size: (u32, u32)| root.clone().shrink(corner, size);
        for (y, row) in (PADDING..).step_by(row_height as usize).zip(charts.chunks(2)) {
            let step = (width - PADDING) / row.len() as u32;
            for (x, chart) in (PADDING..).step_by(step as usize).zip(row) {
                let caption = part((x, y), (step - PADDING, CAPTION_HEIGHT));
                Canvas::new(&caption).caption(&chart.title, Ink::Text)?;
                Canvas::new(&part((x, y + CAPTION_HEIGHT), (step - PADDING, HEIGHT)))
                    .chart(chart)?;
            }
        }
        Canvas::new(&part((PADDING, key_top), (width, CAPTION_HEIGHT))).caption(key, Ink::Muted)?;
    }
    encode(pixels.as_chunks().0, width, height)
}

/// With a palette, which makes it much smaller: the pictures of an open incident are committed nightly.
fn encode(pixels: &[[u8; 3]], width: u32, height: u32) -> Result<Vec<u8>> {
    let tints = Ink::VARIANTS.iter().cartesian_product(0..=TINTS).map(|(ink, strength)| {
        let RGBColor(red, green, blue) = ink.color();
        [red, green, blue].map(|value| !(u32::from(!value) * strength / TINTS) as u8)
    });
    let palette = tints.unique().collect_vec();
    let nearest = |color: [u8; 3]| {
        let distance = |tint: &[u8; 3]| -> u32 {
            tint.iter().zip(color).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
        };
        palette.iter().map(distance).position_min().unwrap_or(0) as u8
    };
    let (mut indices, mut known) = (Vec::with_capacity(pixels.len()), HashMap::new());
    for stretch in pixels.chunk_by(|a, b| a == b) {
        let index = *known.entry(stretch[0]).or_insert_with(|| nearest(stretch[0]));
        indices.resize(indices.len() + stretch.len(), index);
    }

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette.as_flattened());
    encoder.set_compression(png::Compression::High);
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&indices)?;
    writer.finish()?;
    Ok(file)
}
