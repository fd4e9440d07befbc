//! Line charts.

use super::plot::{Axis, COLOURS, Marks, Plot, Scale, plain};
use super::short;
use maud::{Html, html};
use serde_json::{Value, json};

pub(crate) const MOST_LINES: usize = COLOURS.len();
/// The colours are used again with each of these.
const DASHES: [&str; 3] = ["solid", "dash", "dot"];
pub(crate) const MOST_STYLES: usize = MOST_LINES * DASHES.len();
/// A time without points is a gap if it is so many times the usual one.
const GAP: f64 = 5.0;

#[derive(Clone, Default)]
pub(crate) struct Point {
    pub x: f64,
    /// The line has a gap where this is not a number.
    pub y: f64,
    /// Half the width of an interval around `y`.
    pub margin: Option<f64>,
    /// More to say of it, and the index of the runs behind it among a sweep's.
    pub remark: String,
    pub runs: Option<usize>,
}

impl From<(f64, f64)> for Point {
    fn from((x, y): (f64, f64)) -> Self {
        Self {
            x,
            y,
            ..Self::default()
        }
    }
}

pub(crate) struct Line {
    label: String,
    points: Vec<Point>,
    /// Its index among the colours, if it has one that holds across charts.
    pub colour: Option<usize>,
}

impl Line {
    pub fn new(label: &str, points: impl IntoIterator<Item = impl Into<Point>>) -> Self {
        Self {
            label: short(label, 100),
            points: points.into_iter().map(Into::into).collect(),
            colour: None,
        }
    }

    /// Breaks it wherever it has had no point for much longer than usual, and for more than `least`.
    pub fn with_gaps(mut self, least: f64) -> Self {
        let steps = self
            .points
            .array_windows()
            .map(|[one, next]| next.x - one.x);
        let mut steps = Vec::from_iter(steps.filter(|&step| step > 0.0));
        steps.sort_by(f64::total_cmp);
        let longest = steps
            .get(steps.len() / 2)
            .map_or(f64::MAX, |usual| least.max(GAP * usual));
        for point in std::mem::take(&mut self.points) {
            let before = self
                .points
                .last()
                .map(|last| last.x)
                .filter(|x| point.x - x > longest);
            self.points
                .extend(before.map(|x| Point::from((x, f64::NAN))));
            self.points.push(point);
        }
        self
    }

    /// Whether a point has no neighbour to be joined to.
    fn is_alone(&self, index: usize) -> bool {
        let is_gap = |index| {
            self.points
                .get(index)
                .is_none_or(|point: &Point| point.y.is_nan())
        };
        is_gap(index.wrapping_sub(1)) && is_gap(index + 1)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Lines,
    /// Each value holds until the next point.
    Steps,
    /// Each point is a measurement of its own.
    Dots,
    /// Likewise, and nothing is known of the time between them.
    Points,
}

pub(crate) struct Chart {
    title: String,
    x: Axis,
    y: Axis,
    lines: Vec<Line>,
    pub style: Style,
    pub marks: Marks,
    pub note: String,
    /// Its horizontal axis goes from zero to this, wherever its lines end.
    pub until: Option<f64>,
}

impl Chart {
    /// It draws the first lines, which should be those that matter most, and says how many more there are.
    pub fn new(title: &str, x: Axis, y: Axis, lines: impl IntoIterator<Item = Line>) -> Self {
        Self::of_at_most(MOST_LINES, title, (x, y), lines)
    }

    pub fn of_at_most(
        most: usize,
        title: &str,
        (x, y): (Axis, Axis),
        lines: impl IntoIterator<Item = Line>,
    ) -> Self {
        let mut lines = lines.into_iter().filter(|line| !line.points.is_empty());
        let shown = lines.by_ref().take(most).collect();
        let note = match lines.count() {
            0 => String::new(),
            more => format!("These are the {most} worst of {}. ", most + more),
        };
        Self {
            title: title.to_owned(),
            x,
            y,
            lines: shown,
            style: Style::Lines,
            marks: Marks::default(),
            note,
            until: None,
        }
    }

    pub fn in_style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    pub fn marked(self, marks: &Marks) -> Self {
        Self {
            marks: marks.clone(),
            ..self
        }
    }

    pub fn noted(mut self, note: &str) -> Self {
        self.note.push_str(note);
        self
    }

    fn trace(&self, index: usize, x: &Scale, y: &Scale) -> Value {
        let line = &self.lines[index];
        let points = &line.points;
        let colour = COLOURS[line.colour.unwrap_or(index) % COLOURS.len()];
        let mut trace = json!({
            "type": "scatter", "mode": "lines", "name": plain(&line.label), "showlegend": !line.label.is_empty(),
            "x": Vec::from_iter(points.iter().map(|point| x.of(point.x))),
            "y": Vec::from_iter(points.iter().map(|point| y.of(point.y))),
            "line": {
                "color": colour, "dash": DASHES[index / COLOURS.len() % DASHES.len()],
                "width": if points.len() > 150 { 1.3 } else { 2.0 }, "shape": if self.style == Style::Steps { "hv" } else { "linear" },
            },
            "hovertemplate": format!("{}<br>{}<br>{}<extra></extra>", plain(&line.label), x.template("x"), y.template("y")),
        });
        let sizes = (0..points.len())
            .map(|index| 6 * u8::from(self.style == Style::Dots || line.is_alone(index)));
        if sizes.clone().any(|size| size > 0) {
            trace["mode"] = json!("lines+markers");
            trace["marker"] = json!({"size": Vec::from_iter(sizes), "color": colour, "opacity": 1, "line": {"width": 0}});
        }
        if self.style == Style::Points {
            trace["mode"] = json!("markers");
            trace["marker"] = json!({"size": 7, "color": colour});
        }
        if points.iter().any(|point| point.margin.is_some()) {
            let margins = points
                .iter()
                .map(|point| point.margin.map(|margin| y.of(margin)));
            trace["error_y"] = json!({"array": Vec::from_iter(margins), "thickness": 1, "width": 3, "color": colour});
        }
        if points.iter().any(|point| point.runs.is_some()) {
            trace["customdata"] = points.iter().map(|point| point.runs).collect();
            trace["text"] = points.iter().map(|point| plain(&point.remark)).collect();
            trace["hovertemplate"] = json!(format!(
                "{}<br>{}<br>%{{text}}<extra></extra>",
                plain(&line.label),
                x.template("x")
            ));
        }
        trace
    }

    pub fn render(self) -> Html {
        if self.lines.is_empty() {
            return html! {};
        }
        let points = || self.lines.iter().flat_map(|line| &line.points);
        let ends = self.until.into_iter().flat_map(|until| [0.0, until]);
        let x = self.x.scale(points().map(|point| point.x).chain(ends));
        let y = self.y.scale(points().map(|point| point.y));
        let mut layout = json!({"xaxis": x.layout(), "yaxis": y.layout(), "showlegend": true});
        if let Some(until) = self.until {
            layout["xaxis"]["range"] = json!([0, x.of(until)]);
        }
        self.marks.draw(&x, &mut layout);
        let traces = (0..self.lines.len())
            .map(|index| self.trace(index, &x, &y))
            .collect();
        Plot {
            title: self.title,
            traces,
            layout,
            height: 280,
            is_wide: false,
            note: self.note,
        }
        .render()
    }
}
