//! The pictures that go into issues and comments.

use std::io::Cursor;

use perfhound::report::plots::{Picture, incident_pictures, run_pictures, sweeps};
use perfhound::stats::Replay;

use super::history;

fn pixels_of(picture: &Picture, color: [u8; 3]) -> usize {
    let mut decoder = png::Decoder::new(Cursor::new(&picture.png));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    pixels.chunks(3).filter(|pixel| *pixel == color).count()
}

#[test]
fn an_incident_is_drawn_with_band_marks_and_text() {
    let replay = Replay::of(&history::runs(), &[]);
    let pictures = incident_pictures(&replay.incidents[0], &sweeps(&replay.runs)).unwrap();
    assert_eq!(pictures.len(), 2);
    let (band, regressed, title) = ([0xdb, 0xe5, 0xf4], [0xc9, 0x28, 0x1e], [0x1c, 0x23, 0x30]);
    for color in [band, regressed, title] {
        assert!(pixels_of(&pictures[0], color) > 500, "{color:?}");
    }
}

#[test]
fn a_run_with_no_baseline_has_no_picture() {
    let replay = Replay::of(&history::runs()[..1], &[]);
    assert!(run_pictures(&replay.runs[0]).unwrap().is_empty());
}
