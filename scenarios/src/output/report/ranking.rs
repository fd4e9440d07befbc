//! Bars, for values that belong to names and not to numbers.

use super::chart::{Axis, WIDTH, legend};
use super::short;
use maud::{Markup, html};

const ROW: usize = 22;
const LABELS: f64 = 170.0;
const MARGIN: f64 = 26.0;

pub(crate) struct Bar {
    pub label: String,
    /// The parts that it is made of, each with its colour.
    pub parts: Vec<(f64, String)>,
    /// A range that is drawn over it.
    pub whisker: Option<(f64, f64)>,
    pub hover: String,
}

pub(crate) fn bars(title: &str, axis: &Axis, bars: &[Bar], parts: &[&str], note: &str) -> Markup {
    let ends = bars.iter().flat_map(|bar| {
        [
            bar.parts.iter().map(|part| part.0).sum(),
            bar.whisker.map_or(0.0, |whisker| whisker.1),
        ]
    });
    let scale = axis.scale(ends);
    let bottom = ROW * bars.len() + 8;
    let left =
        |value: f64| (LABELS + (f64::from(WIDTH) - LABELS - MARGIN) * scale.share(value)).round();
    let spans = |bar: &Bar| {
        let spans = bar.parts.iter().scan(0.0, |sum, (value, colour)| {
            Some((std::mem::replace(sum, *sum + value), *sum, colour.clone()))
        });
        Vec::from_iter(spans.map(|(from, to, colour)| (left(from), left(to), colour)))
    };
    html! {
        @if !bars.is_empty() {
            figure.chart {
                figcaption { (short(title, 120)) }
                svg viewBox={ "0 0 " (WIDTH) " " (bottom + 44) } role="img" aria-label=(short(title, 120)) {
                    @for (index, bar) in bars.iter().enumerate() {
                        @let middle = 4 + ROW * index + ROW / 2;
                        g.row {
                            title { (short(&bar.label, 120)) "\n" (bar.hover) }
                            rect y=(middle - ROW / 2) width=(WIDTH) height=(ROW) fill="transparent" {}
                            text.label x=(LABELS - 8.0) y=(middle + 4) text-anchor="end" { (short(&bar.label, 25)) }
                            @for (from, to, colour) in spans(bar) {
                                line x1=(from) x2=(to) y1=(middle) y2=(middle) stroke=(colour) stroke-width="13" {}
                            }
                            @if let Some((from, to)) = bar.whisker {
                                path d={ "M" (left(from)) " " (middle - 4) "v8v-4H" (left(to)) "v-4v8" } fill="none" stroke="#1c2430" {}
                            }
                        }
                    }
                    @for &tick in &scale.ticks {
                        line x1=(left(tick)) x2=(left(tick)) y1="4" y2=(bottom) stroke="#1c2430" stroke-opacity="0.12" {}
                        text x=(left(tick)) y=(bottom + 15) text-anchor="middle" font-size="12" fill="#5b6573" { (axis.tick(&scale, tick)) }
                    }
                    text.label x=((LABELS + f64::from(WIDTH) - MARGIN) / 2.0) y=(bottom + 36) text-anchor="middle" { (axis.title(&scale)) }
                }
                (legend(parts.iter().copied()))
                @if !note.is_empty() { p.note { (note) } }
            }
        }
    }
}
