//! Line charts. Plotters draws the axes and the lines; users' text goes only through the template.

use super::short;
use crate::output::figures::{Unit, significant};
use maud::{Markup, PreEscaped, html};
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::prelude::*;
use std::ops::Range;

pub(crate) const WIDTH: u32 = 560;
const HEIGHT: u32 = 320;
/// Okabe and Ito's colours, which people with the usual kinds of colour blindness can tell apart.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(60, 60, 60),
    RGBColor(150, 140, 40),
];
pub(crate) const MOST_LINES: usize = COLOURS.len();
/// The most points of a line that show their values.
const MOST_HOVERS: usize = 100;
const GRID: RGBColor = RGBColor(232, 235, 239);
const SOFT: RGBColor = RGBColor(91, 101, 115);

pub(crate) fn colour(index: usize) -> String {
    let RGBColor(red, green, blue) = COLOURS[index % COLOURS.len()];
    format!("#{red:02x}{green:02x}{blue:02x}")
}

#[derive(Clone)]
pub(crate) struct Axis {
    pub name: String,
    pub unit: Unit,
    /// Whether it begins at zero unless it is logarithmic, and whether it may be that.
    from_zero: bool,
    may_be_log: bool,
}

impl Axis {
    pub fn linear(name: &str, unit: Unit) -> Self {
        Self {
            name: short(name, 60),
            unit,
            from_zero: true,
            may_be_log: false,
        }
    }

    /// An axis that fits its values closely, and is logarithmic if they span more than a factor of 30.
    pub fn fitted(name: &str, unit: Unit) -> Self {
        Self {
            from_zero: false,
            may_be_log: true,
            ..Self::linear(name, unit)
        }
    }

    /// Its title, with the unit unless each tick has its own.
    pub fn title(&self, scale: &Scale) -> String {
        match self.unit.scale(scale.size()).1 {
            symbol if symbol.is_empty() || scale.is_log => self.name.clone(),
            symbol => format!("{} ({symbol})", self.name),
        }
    }

    pub fn tick(&self, scale: &Scale, value: f64) -> String {
        match self.unit.scale(scale.size()).0 {
            _ if scale.is_log
                || (self.unit == Unit::Plain && value >= 1e4 && value.fract() == 0.0) =>
            {
                self.unit.show(value)
            }
            multiple => significant((value / multiple * 1e9).round() / 1e9 + 0.0, 9),
        }
    }

    pub fn scale(&self, values: impl Iterator<Item = f64>) -> Scale {
        let (least, most) = values.fold((f64::MAX, f64::MIN), |(least, most), value| {
            (least.min(value), most.max(value))
        });
        if self.may_be_log && least > 0.0 && most > 30.0 * least {
            let first = least.log10().floor() as i32;
            let last = most.log10().ceil() as i32;
            let range = least / 1.25..most * 1.25;
            let stride = (last - first) as usize / 7 + 1;
            let multiples: &[f64] = if last - first <= 3 {
                &[1.0, 3.0]
            } else {
                &[1.0]
            };
            let ticks = (first..=last).step_by(stride).flat_map(|power| {
                multiples
                    .iter()
                    .map(move |multiple| multiple * 10f64.powi(power))
            });
            return Scale {
                ticks: ticks.filter(|tick| range.contains(tick)).collect(),
                range,
                is_log: true,
            };
        }
        let least = if self.from_zero {
            least.min(0.0)
        } else {
            least
        };
        let (least, most) = match most - least {
            span if span > 1e-6 * most.abs() => (least, most),
            _ if most == 0.0 => (0.0, 1.0),
            _ => (least - 0.05 * most.abs(), most + 0.05 * most.abs()),
        };
        let power = 10f64.powf(((most - least) / 6.0).log10().floor());
        let step = [1.0, 2.0, 5.0, 10.0]
            .map(|multiple| multiple * power)
            .into_iter()
            .find(|step| (most - least) / step <= 6.01)
            .unwrap_or(10.0 * power);
        let first = (least / step + 1e-6).floor() as i64;
        let last = (most / step - 1e-2).ceil() as i64;
        Scale {
            range: first as f64 * step..last as f64 * step,
            ticks: (first..=last)
                .take(20)
                .map(|index| index as f64 * step)
                .collect(),
            is_log: false,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Scale {
    range: Range<f64>,
    pub ticks: Vec<f64>,
    is_log: bool,
}

impl Scale {
    fn size(&self) -> f64 {
        self.range.end.abs().max(self.range.start.abs())
    }

    /// How far along a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let [value, start, end] = [value, self.range.start, self.range.end]
            .map(|value| if self.is_log { value.ln() } else { value });
        ((value - start) / (end - start)).clamp(0.0, 1.0)
    }
}

impl Ranged for Scale {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (f64::from(to - from) * self.share(*value)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.clone()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
    /// Half the width of an interval around `y`.
    pub margin: Option<f64>,
}

impl From<(f64, f64)> for Point {
    fn from((x, y): (f64, f64)) -> Self {
        Self { x, y, margin: None }
    }
}

pub(crate) struct Line {
    pub label: String,
    pub points: Vec<Point>,
}

impl Line {
    pub fn new(label: &str, points: impl IntoIterator<Item = impl Into<Point>>) -> Self {
        Self {
            label: short(label, 60),
            points: points.into_iter().map(Into::into).collect(),
        }
    }
}

pub(crate) struct Chart {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub lines: Vec<Line>,
    /// Whether each point is a measurement of its own, and is drawn as a dot.
    pub has_dots: bool,
    /// Upright lines, each with what it stands for.
    pub marks: Vec<(f64, String)>,
    pub note: String,
}

impl Chart {
    pub fn new(title: &str, x: Axis, y: Axis, lines: impl IntoIterator<Item = Line>) -> Self {
        let mut lines = lines.into_iter().filter(|line| !line.points.is_empty());
        let shown = lines.by_ref().take(MOST_LINES).collect();
        let note = Some(lines.count())
            .filter(|&more| more > 0)
            .map_or(String::new(), |more| format!("{more} more are not drawn."));
        Self {
            title: short(title, 120),
            x,
            y,
            lines: shown,
            has_dots: false,
            marks: Vec::new(),
            note,
        }
    }

    fn draw(
        &self,
        svg: &mut String,
        (x, y): (&Scale, &Scale),
    ) -> Result<(Range<i32>, Range<i32>), Box<dyn std::error::Error>> {
        let area = SVGBackend::with_string(svg, (WIDTH, HEIGHT)).into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        builder
            .margin_top(10)
            .margin_right(26)
            .x_label_area_size(46)
            .y_label_area_size(72);
        let mut chart = builder.build_cartesian_2d(x.clone(), y.clone())?;
        chart
            .configure_mesh()
            .x_label_formatter(&|&value| self.x.tick(x, value))
            .y_label_formatter(&|&value| self.y.tick(y, value))
            .light_line_style(TRANSPARENT)
            .bold_line_style(GRID)
            .axis_style(SOFT)
            .label_style(("sans-serif", 15).into_font().color(&SOFT))
            .draw()?;
        for (line, colour) in self.lines.iter().zip(COLOURS) {
            let width = if line.points.len() > 150 { 1 } else { 2 };
            chart.draw_series(LineSeries::new(
                line.points.iter().map(|point| (point.x, point.y)),
                colour.stroke_width(width),
            ))?;
            let dots = line
                .points
                .iter()
                .filter(|_| self.has_dots || line.points.len() == 1);
            chart.draw_series(
                dots.map(|point| Circle::new((point.x, point.y), 3, colour.filled())),
            )?;
            let intervals = line.points.iter().filter_map(|point| {
                Some([-point.margin?, point.margin?].map(|margin| (point.x, point.y + margin)))
            });
            chart.draw_series(
                intervals.map(|ends| PathElement::new(ends, colour.stroke_width(1))),
            )?;
        }
        Ok(chart.plotting_area().get_pixel_range())
    }

    fn hover(&self, line: &Line, point: &Point) -> String {
        let margin = point.margin.map_or(String::new(), |margin| {
            format!(" ± {}", self.y.unit.show(margin))
        });
        format!(
            "{}\n{}: {}\n{}: {}{margin}",
            line.label,
            self.x.name,
            self.x.unit.show(point.x),
            self.y.name,
            self.y.unit.show(point.y)
        )
        .trim()
        .to_owned()
    }

    pub fn render(&self) -> Markup {
        let points = || self.lines.iter().flat_map(|line| &line.points);
        let heights = points().flat_map(|point| {
            [-1.0, 1.0]
                .map(|side| (point.y + side * point.margin.unwrap_or(0.0)).max(point.y.min(0.0)))
        });
        let x = self.x.scale(points().map(|point| point.x));
        let y = self.y.scale(heights);
        let mut svg = String::new();
        let Some(Ok((across, down))) =
            (!self.lines.is_empty()).then(|| self.draw(&mut svg, (&x, &y)))
        else {
            return html! {};
        };
        let left = |value| x.map(&value, (across.start, across.end - 1));
        let top = |value| y.map(&value, (down.end - 1, down.start));
        html! {
            figure.chart {
                figcaption { (self.title) }
                svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(self.title) {
                    (PreEscaped(&svg))
                    text.label x=((across.start + across.end) / 2) y=(HEIGHT - 8) text-anchor="middle" { (self.x.title(&x)) }
                    text.label transform={ "translate(12 " ((down.start + down.end) / 2) ") rotate(-90)" } text-anchor="middle" { (self.y.title(&y)) }
                    @for (at, what) in &self.marks {
                        line x1=(left(*at)) x2=(left(*at)) y1=(down.start) y2=(down.end) stroke="#5b6573" stroke-width="2" stroke-dasharray="2 4" { title { (what) } }
                    }
                    @for (index, line) in self.lines.iter().enumerate() {
                        g.points color=(colour(index)) {
                            @for point in line.points.iter().step_by(line.points.len().div_ceil(MOST_HOVERS)) {
                                circle cx=(left(point.x)) cy=(top(point.y)) r="5" { title { (self.hover(line, point)) } }
                            }
                        }
                    }
                }
                (legend(self.lines.iter().map(|line| line.label.as_str())))
                @if !self.note.is_empty() { p.note { (self.note) } }
            }
        }
    }
}

pub(crate) fn legend<'a>(labels: impl Iterator<Item = &'a str>) -> Markup {
    html! {
        ul.legend {
            @for (index, label) in labels.enumerate().filter(|(_, label)| !label.is_empty()) {
                li { i style={ "background:" (colour(index)) } {} (label) }
            }
        }
    }
}
