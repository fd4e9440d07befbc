// Draws the plots of a report from the JSON beside each.

/**
 * @typedef {{name?: string, showlegend?: boolean}} Trace
 * @typedef {{name?: string, y: number, textangle?: number, yshift?: number}} Label
 * @typedef {{showlegend?: boolean, margin: {t: number}, height?: number, annotations?: Label[]}} Layout
 * @typedef {{title: string, height: number, data: Trace[], layout: Layout}} Figure
 * @typedef {{points: {customdata?: number | null}[]}} Click
 * @typedef {HTMLElement & {data: Trace[], layout: Layout, on(event: string, handle: (click: Click) => void): void}} Drawn
 * @typedef {{command: string, report?: string | null}} Run
 * @typedef {object} PlotlyLibrary
 * @property {(into: HTMLElement, data: Trace[], layout: Layout, config: object) => Promise<Drawn>} newPlot
 * @property {(plot: HTMLElement, changes: object) => Promise<Drawn>} relayout
 * @property {(figure: object, options: object) => Promise<string>} toImage
 */

const plotly = /** @type {PlotlyLibrary} */ (Reflect.get(window, "Plotly"));
const CONFIG = { responsive: true, displayModeBar: false, showTips: false };
const SAVED_WIDTH = 720;
const TITLE_HEIGHT = 36;
const PRINTED_WIDTH = 680;
const LABEL_WIDTH = 44;

/**
 * Turns the names of a map's nodes upright in the rows where they have no room side by side.
 * @param {Layout} layout
 * @param {number} width
 * @returns {void}
 */
function fitLabels(layout, width) {
  const labels = (layout.annotations ?? []).filter((label) => label.name === "node");
  for (const label of labels) {
    const inRow = labels.filter((other) => other.y === label.y).length;
    if (inRow * LABEL_WIDTH > width) {
      label.textangle = -90;
      label.yshift = LABEL_WIDTH / 2 + 4;
    }
  }
}

/**
 * The height of a figure at a width, with room for the rows of its legend.
 * @param {Figure} figure
 * @param {number} width
 * @returns {number}
 */
function heightAt(figure, width) {
  const listed = figure.data.filter((trace) => figure.layout.showlegend && trace.showlegend !== false);
  const entries = listed.map((trace) => 50 + 6.2 * (trace.name ?? "").length);
  const fitsOneRow = entries.reduce((sum, entry) => sum + entry, 0) < width - 70;
  const columns = fitsOneRow ? entries.length : Math.floor((width - 70) / Math.max(...entries));
  return figure.height + 20 * Math.ceil(entries.length / Math.max(columns, 1));
}

/**
 * Saves a plot as it is shown, with its title.
 * @param {Drawn} plot
 * @param {Figure} figure
 * @returns {Promise<void>}
 */
async function save(plot, figure) {
  const width = Math.max(SAVED_WIDTH, plot.clientWidth);
  const height = heightAt(figure, width);
  const title = { text: figure.title, x: 0.01, yref: "container", y: 1, yanchor: "top", pad: { t: 10 }, font: { size: 15 } };
  const margin = { ...plot.layout.margin, t: figure.layout.margin.t + TITLE_HEIGHT };
  const whole = { data: plot.data, layout: { ...plot.layout, title, margin } };
  const link = document.createElement("a");
  link.href = await plotly.toImage(whole, { format: "svg", width, height: height + TITLE_HEIGHT });
  link.download = `${(plot.ariaLabel ?? "plot").replace(/[^\p{L}\p{N}]+/gu, "-")}.svg`;
  link.click();
}

/**
 * Shows, under a sweep's plot, the runs behind one of its points.
 * @param {Element} frame
 * @param {number} index
 * @returns {void}
 */
function showRuns(frame, index) {
  /** @type {Run[][]} */
  const all = JSON.parse(document.querySelector("script.runs")?.textContent ?? "[]");
  const list = frame.querySelector("pre") ?? frame.appendChild(document.createElement("pre"));
  list.replaceChildren();
  for (const run of all[index] ?? []) {
    list.append(run.command, " ");
    if (run.report) {
      const link = document.createElement("a");
      link.href = run.report;
      link.textContent = "report";
      list.append(link);
    }
    list.append("\n");
  }
}

/**
 * @param {Element} frame
 * @returns {Promise<void>}
 */
async function draw(frame) {
  const place = /** @type {HTMLElement} */ (frame.querySelector(".plot"));
  /** @type {Figure} */
  const figure = JSON.parse(frame.querySelector("script.figure")?.textContent ?? "");
  const fitHeight = () => {
    place.style.height = `${heightAt(figure, place.clientWidth)}px`;
  };
  fitHeight();
  fitLabels(figure.layout, place.clientWidth);
  const plot = await plotly.newPlot(place, figure.data, figure.layout, CONFIG);
  frame.querySelector("button.save")?.addEventListener("click", () => save(plot, figure));
  plot.on("plotly_click", ({ points }) => {
    const index = points[0]?.customdata;
    if (typeof index === "number") {
      showRuns(frame, index);
    }
  });
  addEventListener("resize", fitHeight);
  addEventListener("beforeprint", () => plotly.relayout(plot, { width: frame.matches(".wide") ? PRINTED_WIDTH : PRINTED_WIDTH / 2 - 8 }));
  addEventListener("afterprint", () => plotly.relayout(plot, { width: null, autosize: true }));
}

/**
 * Draws one plot at a time, so that the page can be read meanwhile.
 * @returns {Promise<void>}
 */
async function drawAll() {
  for (const frame of document.querySelectorAll("figure:has(.plot)")) {
    await draw(frame);
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawnAfterMs = performance.now().toFixed();
}

drawAll();
