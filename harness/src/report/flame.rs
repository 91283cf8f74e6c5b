//! Profiles as a flame graph: each function is a bar as wide as its time, above the function that called it.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::template;
use crate::profile::{Gap, Profile};
use crate::quantity::Nanos;
use crate::table::Value;

const WIDTH: f64 = 1200.0;
const ROW: usize = 18;
const WIDTH_OF_LETTER: f64 = 7.3;
/// A narrower bar could not be seen.
const LEAST_WIDTH: f64 = 0.3;

#[derive(Serialize)]
struct Bar {
    x: f64,
    y: usize,
    width: f64,
    /// As much of its name as fits.
    label: String,
    tooltip: String,
    hue: u32,
}

/// The bars of one profile, with their depths in the place of `y`. A nanosecond is `scale` wide.
fn bars_of(profile: &Profile, scale: f64) -> Vec<Bar> {
    // Stacks are in order, so those with one start lie together, and a bar begins with the first of them.
    let (mut spans, mut before) = (BTreeMap::<&[String], (f64, f64)>::new(), 0.0);
    for (stack, time) in &profile.by_stack {
        (0..=stack.len()).for_each(|depth| spans.entry(&stack[..depth]).or_insert((before, 0.0)).1 += time.0);
        before += time.0;
    }
    let bar = |(stack, (start, time)): (&[String], (f64, f64))| {
        let (name, width) = (stack.last().unwrap_or(&profile.label), time * scale);
        let tooltip = format!("{name}: {}, {:.1}%", Value::Nanos(Nanos(time)).for_people(), 100.0 * time / before);
        let label = name.chars().take(((width - 4.0) / WIDTH_OF_LETTER) as usize).collect();
        // A function has one colour on both sides.
        let hue = name.bytes().fold(0, |hue, byte| (31 * hue + u32::from(byte)) % 53);
        Bar { x: start * scale, y: stack.len(), width, label, tooltip, hue }
    };
    spans.into_iter().map(bar).filter(|bar| bar.width >= LEAST_WIDTH).collect()
}

/// An SVG file with each side of `gap` on one scale. Pointing at a bar shows its whole name and its time.
pub fn flame_graph(gap: &Gap) -> Result<String> {
    let scale = WIDTH / gap.sides().map(|side| side.total().0).fold(f64::MIN_POSITIVE, f64::max);
    let (mut bars, mut height) = (Vec::new(), 2 * ROW);
    for side in gap.sides() {
        let its = bars_of(side, scale);
        height += ROW * (2 + its.iter().map(|bar| bar.y).max().unwrap_or(0));
        bars.extend(its.into_iter().map(|bar| Bar { y: height - ROW * (bar.y + 2), ..bar }));
    }
    let title = format!("An iteration of {}: each bar is as wide as its time, and lies on its caller", gap.test);
    template::render(
        include_str!("flame.svg"),
        minijinja::context! { title, bars => minijinja::Value::from_serialize(&bars), height, width => WIDTH },
    )
}
