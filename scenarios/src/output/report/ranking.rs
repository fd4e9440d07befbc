//! Bars, for values that belong to names and not to numbers.

use super::plot::{Axis, COLOURS, INK, Plot, plain, wrapped};
use maud::{Html, html};
use serde_json::json;

const LABEL_WIDTH: usize = 26;

#[derive(Default)]
pub(crate) struct Bar {
    pub label: String,
    /// The parts that it is made of.
    pub parts: Vec<f64>,
    /// A range that is drawn over a bar of one part.
    pub whisker: Option<(f64, f64)>,
    pub hover: String,
    /// The index of the runs behind it among a sweep's.
    pub runs: Option<usize>,
}

/// `parts` has a name for each part, unless the bars have only one.
pub(crate) fn bars(title: &str, axis: &Axis, bars: &[Bar], parts: &[&str], note: &str) -> Html {
    if bars.is_empty() {
        return html! {};
    }
    let scale = axis.scale(bars.iter().map(|bar| bar.parts.iter().sum()));
    let labels = Vec::from_iter(bars.iter().map(|bar| wrapped(&bar.label, LABEL_WIDTH)));
    let places = Vec::from_iter(0..bars.len());
    let trace = |part: usize| {
        let mut trace = json!({
            "type": "bar", "orientation": "h", "name": plain(parts.get(part).unwrap_or(&"")), "y": places,
            "x": Vec::from_iter(bars.iter().map(|bar| scale.of(bar.parts[part]))),
            "marker": {"color": COLOURS[part % COLOURS.len()]}, "hoverinfo": "text",
            "hovertext": Vec::from_iter(bars.iter().zip(&labels).map(|(bar, label)| format!("{label}<br>{}", plain(&bar.hover).replace('\n', "<br>")))),
            "customdata": Vec::from_iter(bars.iter().map(|bar| bar.runs)),
        });
        if bars.iter().any(|bar| bar.whisker.is_some()) {
            let reach = |bar: &Bar| {
                bar.whisker
                    .map(|(from, to)| (scale.of(bar.parts[0] - from), scale.of(to - bar.parts[0])))
                    .unzip()
            };
            let (below, above): (Vec<_>, Vec<_>) = bars.iter().map(reach).unzip();
            trace["error_x"] = json!({"symmetric": false, "array": above, "arrayminus": below, "thickness": 1, "width": 3, "color": INK});
        }
        trace
    };
    let lines = labels
        .iter()
        .map(|label| 1 + label.matches("<br>").count())
        .max()
        .unwrap_or(1);
    let layout = json!({
        "xaxis": scale.layout(), "barmode": "stack", "bargap": 0.35, "showlegend": !parts.is_empty(),
        "yaxis": {"tickvals": places, "ticktext": labels, "autorange": "reversed", "automargin": true, "showgrid": false, "zeroline": false, "ticklabelstandoff": 6},
    });
    Plot {
        title: title.to_owned(),
        traces: (0..parts.len().max(1)).map(trace).collect(),
        layout,
        height: 70 + bars.len() * (10 + 15 * lines),
        is_wide: false,
        note: note.to_owned(),
    }
    .render()
}
