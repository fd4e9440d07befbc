//! What all plots share: their place in the page, their axes and their colours. They are given to Plotly as JSON.

use super::short;
use crate::output::figures::Unit;
use maud::{Html, html};
use serde_json::{Value, json};

/// Okabe and Ito's colours, which people with the usual kinds of colour blindness can tell apart.
pub(crate) const COLOURS: [&str; 8] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#3c3c3c", "#968c28",
];
pub(super) const INK: &str = "#1c2430";
pub(super) const SOFT: &str = "#5b6573";
const GRID: &str = "#e8ebef";
/// The most events that have their words in a plot.
const MOST_LABELLED_EVENTS: usize = 4;
const LABEL_HEIGHT: usize = 13;

/// A user's text for Plotly, which would take tags for its own, and `%{…}` for a template's.
pub(crate) fn plain(text: &str) -> String {
    html_escape::encode_text(text).replace("%{", "%&#123;")
}

/// The same on several lines, of about so many characters each.
pub(super) fn wrapped(text: &str, width: usize) -> String {
    let mut lines = vec![String::new()];
    for word in short(text, 5 * width).split_inclusive([' ', '.', '_']) {
        match lines
            .last_mut()
            .filter(|line| line.is_empty() || line.len() + word.len() <= width)
        {
            Some(line) => line.push_str(word),
            None => lines.push(word.to_owned()),
        }
    }
    Vec::from_iter(lines.iter().map(|line| plain(line))).join("<br>")
}

/// JSON as a part of the page that no browser runs, and that no text in it can end.
pub(crate) fn data(class: &str, value: &Value) -> Html {
    html! { script class=(class) type="application/json" { (Html::from_already_escaped(value.to_string().replace('<', "\\u003c"))) } }
}

pub(super) struct Plot {
    pub title: String,
    pub traces: Vec<Value>,
    pub layout: Value,
    /// In pixels, without the legend.
    pub height: usize,
    pub is_wide: bool,
    pub note: String,
}

impl Plot {
    pub fn render(mut self) -> Html {
        let title = short(&self.title, 160);
        self.layout["font"] =
            json!({"family": "Helvetica, Arial, sans-serif", "size": 12, "color": INK});
        let top = self.layout["margin"]["t"].as_u64().unwrap_or(8);
        self.layout["margin"] = json!({"l": 8, "r": 12, "t": top, "b": 8});
        self.layout["legend"] = json!({"orientation": "h", "x": 0, "yref": "container", "y": 0, "yanchor": "bottom", "traceorder": "normal"});
        self.layout["hovermode"] = json!("closest");
        let plot = json!({"title": plain(&title), "height": self.height, "data": self.traces, "layout": self.layout});
        html! {
            figure.wide[self.is_wide] {
                figcaption { span { (title) } button.save type="button" { "Save as SVG" } }
                div.plot role="img" aria-label=(title) style={ "min-height:" (self.height) "px" } {}
                (data("figure", &plot))
                @if !self.note.is_empty() { p.note { (self.note) } }
            }
        }
    }
}

#[derive(Clone)]
pub(crate) struct Axis {
    name: String,
    pub unit: Unit,
    /// Whether it fits its values closely, or else begins at zero.
    is_fitted: bool,
    may_be_log: bool,
}

impl Axis {
    pub fn linear(name: &str, unit: Unit) -> Self {
        Self {
            name: short(name, 60),
            unit,
            is_fitted: false,
            may_be_log: false,
        }
    }

    /// An axis that fits its values closely, and is logarithmic if they span more than a factor of 30.
    pub fn fitted(name: &str, unit: Unit) -> Self {
        Self {
            is_fitted: true,
            may_be_log: true,
            ..Self::linear(name, unit)
        }
    }

    /// One that begins at zero, unless its values call for a logarithmic one.
    pub fn spanning(name: &str, unit: Unit) -> Self {
        Self {
            may_be_log: true,
            ..Self::linear(name, unit)
        }
    }

    pub fn simulated_time() -> Self {
        Self {
            is_fitted: true,
            ..Self::linear("simulated time", Unit::Seconds)
        }
    }

    pub(super) fn scale(&self, values: impl Iterator<Item = f64>) -> Scale {
        let (least, most) = values.fold((f64::MAX, f64::MIN), |(least, most), value| {
            (least.min(value), most.max(value))
        });
        let is_log = self.may_be_log && least > 0.0 && most > 30.0 * least;
        let size = if is_log {
            10.0 * (least * most).sqrt()
        } else {
            most.abs().max(least.abs())
        };
        let (multiple, symbol) = self.unit.scale(size);
        Scale {
            axis: self.clone(),
            multiple,
            symbol,
            is_log,
            least,
            most,
        }
    }
}

/// An axis with the unit that suits its values. Those are given to Plotly in that unit.
pub(super) struct Scale {
    axis: Axis,
    multiple: f64,
    symbol: &'static str,
    is_log: bool,
    least: f64,
    most: f64,
}

impl Scale {
    /// To nine digits, so that the page does not fill with rounding.
    pub fn of(&self, value: f64) -> f64 {
        format!("{:.8e}", value / self.multiple)
            .parse()
            .unwrap_or(f64::NAN)
    }

    /// How a point's `x` or `y` is shown.
    pub fn template(&self, key: &str) -> String {
        format!(
            "{}: %{{{key}:,.6~r}} {}",
            plain(&self.axis.name),
            self.symbol
        )
    }

    pub fn layout(&self) -> Value {
        let name = plain(&self.axis.name);
        let title = if self.symbol.is_empty() {
            name
        } else {
            format!("{name} ({})", self.symbol)
        };
        let mut layout = json!({
            "title": {"text": title, "standoff": 8}, "automargin": true, "gridcolor": GRID, "zeroline": false,
            "showline": true, "linecolor": SOFT, "ticks": "outside", "tickcolor": SOFT, "exponentformat": "SI", "minexponent": 4,
        });
        if self.is_log {
            layout["type"] = json!("log");
            layout["tickformat"] = json!(",~r");
            // At 1, 2 and 5 of each decade, or at whole decades.
            layout["dtick"] = if self.most < 2e3 * self.least {
                json!("D2")
            } else {
                json!(1)
            };
        } else if !self.axis.is_fitted {
            layout["rangemode"] = json!("tozero");
        } else if self.most - self.least < 1e-6 * self.most.abs() {
            layout["range"] = json!([self.of(0.95 * self.least), self.of(1.05 * self.most)]);
        }
        layout
    }
}

/// What is marked on an axis of time.
#[derive(Clone, Default)]
pub(crate) struct Marks {
    pub events: Vec<(f64, String)>,
    pub warmup_s: f64,
}

impl Marks {
    /// Adds those that lie within a linear axis to a plot's layout.
    pub(super) fn draw(&self, scale: &Scale, layout: &mut Value) {
        let is_within =
            |event: &&(f64, String)| event.0 > 0.0 && (scale.least..=scale.most).contains(&event.0);
        let events = Vec::from_iter(self.events.iter().filter(is_within));
        let instants = Vec::from_iter(events.chunk_by(|a, b| a.0 == b.0));
        let mut shapes = Vec::new();
        let mut annotations = Vec::new();
        if self.warmup_s > scale.least {
            shapes.push(json!({
                "type": "rect", "x0": scale.of(scale.least), "x1": scale.of(self.warmup_s.min(scale.most)), "yref": "paper", "y0": 0, "y1": 1,
                "fillcolor": SOFT, "opacity": 0.09, "line": {"width": 0},
            }));
        }
        for (index, together) in instants.iter().enumerate() {
            let time = together[0].0;
            let words = short(
                &Vec::from_iter(together.iter().map(|event| event.1.as_str())).join("; "),
                120,
            );
            let is_labelled = instants.len() <= MOST_LABELLED_EVENTS;
            let is_late = time > f64::midpoint(scale.least, scale.most);
            shapes.push(json!({
                "type": "line", "x0": scale.of(time), "x1": scale.of(time), "yref": "paper", "y0": 0, "y1": 1,
                "line": {"color": SOFT, "width": 1, "dash": "dot"},
            }));
            annotations.push(json!({
                "x": scale.of(time), "yref": "paper", "y": 1, "yanchor": "bottom", "borderpad": 0, "showarrow": false, "hovertext": plain(&words),
                "text": if is_labelled { plain(&short(&words, 36)) } else { "▾".into() },
                "xanchor": match (is_labelled, is_late) { (false, _) => "center", (_, true) => "right", _ => "left" },
                "yshift": if is_labelled { LABEL_HEIGHT * index } else { 0 },
                "font": {"size": 11, "color": SOFT},
            }));
        }
        let rows = if instants.len() <= MOST_LABELLED_EVENTS {
            instants.len()
        } else {
            1
        };
        layout["margin"] = json!({"t": 8 + LABEL_HEIGHT * rows});
        layout["shapes"] = shapes.into();
        layout["annotations"] = annotations.into();
    }
}
