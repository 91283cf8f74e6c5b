//! Lays out estimates with their error bars. Rows are narrow enough to be read on a phone.

use anyhow::Result;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::scale::Scale;
use crate::quantity::{Estimate, Ratio};
use crate::report::template::render;
use crate::words::shortened;

const LEAST_WIDTH: f64 = 400.0;
/// The room left and right of a row's axis.
const MARGIN: f64 = 22.0;
const ROW: f64 = 32.0;
const LINE: f64 = 13.0;
/// About the width of a letter in a broad font, in labels and in small print.
const LETTER: f64 = 6.9;
const SMALL_LETTER: f64 = 5.7;
const MOST_LETTERS: usize = 80;
/// Up to this many points of a line all get their figure, and level labels.
pub(super) const FEW: usize = 4;

/// A whole SVG document.
#[derive(Clone, Debug, Serialize)]
pub struct Chart {
    /// Fit for a file name, such as `ranking` or `trend-node`.
    pub name: String,
    /// The document's text. It needs no other file.
    pub svg: String,
}

/// The words around a chart, with which it can stand alone.
pub(super) struct Frame {
    pub name: String,
    pub title: String,
    pub subtitles: Vec<String>,
    pub caption: Vec<String>,
    pub tick_text: fn(f64) -> String,
}

/// How a point differs from the one before it, or from 1.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Emphasis {
    #[default]
    Plain,
    /// Beyond noise.
    Strong,
    /// The difference may come from who built the runtime, or leaves a gate undecided.
    Doubtful,
}

#[derive(Default)]
pub(super) struct Point {
    pub label: String,
    /// Small print after the label.
    pub detail: String,
    pub figure: String,
    /// `None` for a row that is named but not drawn.
    pub estimate: Option<Estimate>,
    pub emphasis: Emphasis,
    /// What a gate allows of it.
    pub limit: Option<Ratio>,
}

/// One of several lines, with an estimate at each place along the chart that it has one for.
pub(super) struct Series {
    pub label: String,
    pub estimates: Vec<Option<Estimate>>,
}

/// A point in the chart's coordinates.
#[derive(Serialize)]
struct Mark {
    label: String,
    detail: String,
    figure: String,
    emphasis: Emphasis,
    /// Its place among the points.
    along: i32,
    /// The value and the ends of its interval, on the axis.
    across: Option<[i32; 3]>,
    limit: Option<i32>,
}

#[derive(Default, Serialize)]
struct Drawing {
    title: String,
    subtitles: Vec<String>,
    caption: Vec<String>,
    width: i32,
    height: i32,
    /// Where the plot begins and ends, and where the caption begins.
    top: i32,
    bottom: i32,
    foot: i32,
    ticks: Vec<(i32, String)>,
    /// Where the axis has 1.
    one: i32,
    rows: Vec<Mark>,
    line: Vec<Mark>,
    has_few: bool,
    /// Several lines, each with its label and its points, and the words under each place.
    series: Vec<(String, Vec<Mark>)>,
    places: Vec<(i32, String)>,
}

impl Point {
    fn mark(&self, along: f64, place: impl Fn(f64) -> f64) -> Mark {
        let across = self.estimate.map(|Estimate { value, interval }| {
            let (low, high) = interval.unwrap_or((value, value));
            [value, low, high].map(|it| place(it.0).round() as i32)
        });
        let [label, detail] = [&self.label, &self.detail].map(|words| shortened(words, MOST_LETTERS));
        let limit = self.limit.map(|it| place(it.0).round() as i32);
        Mark { label, detail, figure: self.figure.clone(), emphasis: self.emphasis, along: along as i32, across, limit }
    }

    fn row_width(&self) -> f64 {
        let letters = |words: &str| words.width().min(MOST_LETTERS + 3) as f64;
        30.0 + LETTER * (letters(&self.label) + letters(&self.figure)) + SMALL_LETTER * letters(&self.detail)
    }
}

impl Frame {
    /// A drawing of this width with its heading, and nothing else yet.
    fn begin(&self, width: f64) -> Drawing {
        let subtitles = wrapped(&self.subtitles, width);
        let top = (28.0 + LINE * subtitles.len() as f64) as i32;
        Drawing { title: self.title.clone(), subtitles, width: width as i32, top, ..Drawing::default() }
    }

    fn least_width(&self) -> f64 {
        LEAST_WIDTH.max(16.0 + 1.15 * LETTER * self.title.width() as f64)
    }

    fn ticks(&self, scale: &Scale, place: impl Fn(f64) -> f64) -> Vec<(i32, String)> {
        scale.ticks.iter().map(|&tick| (place(tick).round() as i32, (self.tick_text)(tick))).collect()
    }

    fn finish(&self, mut drawing: Drawing, scale: &Scale) -> Result<Chart> {
        let axis = scale.is_logarithmic.then(|| "The axis is logarithmic.".to_owned());
        drawing.caption = wrapped(&Vec::from_iter(self.caption.iter().cloned().chain(axis)), drawing.width.into());
        drawing.height = drawing.foot + (LINE * drawing.caption.len() as f64) as i32;
        Ok(Chart { name: self.name.clone(), svg: render(include_str!("drawing.svg"), drawing)? })
    }
}

fn wrapped(sentences: &[String], width: f64) -> Vec<String> {
    let letters = ((width - 16.0) / SMALL_LETTER) as usize;
    sentences.iter().flat_map(|sentence| textwrap::wrap(sentence, letters)).map(String::from).collect()
}

fn scale_of<'a>(points: impl IntoIterator<Item = &'a Point>) -> Option<Scale> {
    let with_limit = |it: &Point| [it.estimate, it.limit.map(|value| Estimate { value, interval: None })];
    let mut estimates = points.into_iter().flat_map(with_limit).flatten().peekable();
    estimates.peek().is_some().then(|| Scale::new(estimates))
}

/// A row for each point: a bar from 1 to its value, under its label.
pub(super) fn rows(frame: &Frame, points: &[Point]) -> Result<Option<Chart>> {
    let Some(scale) = scale_of(points) else { return Ok(None) };
    let width = points.iter().map(Point::row_width).fold(frame.least_width(), f64::max).ceil();
    let x = |value: f64| scale.place(value, MARGIN, width - MARGIN);
    let mut drawing = frame.begin(width);
    let y = |row: usize| f64::from(drawing.top) + ROW * row as f64;
    drawing.rows = points.iter().enumerate().map(|(row, point)| point.mark(y(row), x)).collect();
    drawing.bottom = y(points.len()) as i32 + 4;
    (drawing.foot, drawing.ticks, drawing.one) = (drawing.bottom + 34, frame.ticks(&scale, x), x(1.0).round() as i32);
    frame.finish(drawing, &scale).map(Some)
}

/// The points from left to right, joined.
pub(super) fn line(frame: &Frame, points: &[Point]) -> Result<Option<Chart>> {
    let Some(scale) = scale_of(points) else { return Ok(None) };
    let has_few = points.len() <= FEW;
    // Many points have their detail on the line of their label.
    let letters = |it: &Point| it.label.width().min(MOST_LETTERS + 3) + if has_few { 0 } else { it.detail.width() };
    let longest = points.iter().map(letters).max().unwrap_or(0) as f64;
    let room = if has_few { 8.0 + LETTER * longest } else { 17.0 };
    let width = frame.least_width().max(60.0 + room * points.len() as f64).ceil();
    let mut drawing = Drawing { has_few, ..frame.begin(width) };
    let (top, bottom) = (f64::from(drawing.top) + 18.0, f64::from(drawing.top) + if has_few { 120.0 } else { 230.0 });
    let y = |value: f64| scale.place(value, bottom, top);
    let x = |place: usize| 40.0 + (width - 56.0) * (place as f64 + 0.5) / points.len() as f64;
    drawing.line = points.iter().enumerate().map(|(place, point)| point.mark(x(place), y)).collect();
    let labels = if has_few { 2.0 * LINE } else { LETTER * longest };
    (drawing.bottom, drawing.foot, drawing.ticks) =
        (bottom as i32, (bottom + labels + 26.0) as i32, frame.ticks(&scale, y));
    frame.finish(drawing, &scale).map(Some)
}

/// Several lines from left to right over the same `places`, with a legend under them.
pub(super) fn lines(frame: &Frame, places: &[String], series: &[Series]) -> Result<Option<Chart>> {
    let points: Vec<Vec<Point>> = (series.iter().map(|it| &it.estimates))
        .map(|estimates| estimates.iter().map(|&estimate| Point { estimate, ..Point::default() }).collect())
        .collect();
    let Some(scale) = scale_of(points.iter().flatten()) else { return Ok(None) };
    let room = 8.0 + LETTER * places.iter().map(|place| place.width()).max().unwrap_or(0) as f64;
    let width = frame.least_width().max(60.0 + room * places.len() as f64).ceil();
    let mut drawing = frame.begin(width);
    let (top, bottom) = (f64::from(drawing.top) + 8.0, f64::from(drawing.top) + 200.0);
    let y = |value: f64| scale.place(value, bottom, top);
    let x = |place: usize| 40.0 + (width - 56.0) * (place as f64 + 0.5) / places.len() as f64;
    let marks = |points: &Vec<Point>| {
        let drawn = points.iter().enumerate().filter(|(_, point)| point.estimate.is_some());
        drawn.map(|(place, point)| point.mark(x(place), y)).collect()
    };
    drawing.series = series.iter().map(|it| shortened(&it.label, MOST_LETTERS)).zip(points.iter().map(marks)).collect();
    drawing.places = places.iter().enumerate().map(|(place, words)| (x(place) as i32, words.clone())).collect();
    (drawing.bottom, drawing.ticks, drawing.one) = (bottom as i32, frame.ticks(&scale, y), y(1.0).round() as i32);
    drawing.foot = drawing.bottom + 46 + 16 * series.len() as i32;
    frame.finish(drawing, &scale).map(Some)
}
