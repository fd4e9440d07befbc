// Uses a report as a reader would, and logs what it saw for the test to judge.

const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

function mouse(type, target, across = 0.5, down = 0.5) {
  const box = target.getBoundingClientRect();
  const place = { clientX: box.left + across * box.width, clientY: box.top + down * box.height };
  target.dispatchEvent(new MouseEvent(type, { bubbles: true, view: window, buttons: type === "mousedown" ? 1 : 0, ...place }));
}

async function usePlot(frame) {
  const plot = frame.querySelector(".plot");
  const area = plot.querySelector(".nsewdrag");
  const ticks = () => [...plot.querySelectorAll(".xtick")].map((tick) => tick.textContent);
  const lines = () => plot.querySelectorAll(".scatterlayer .trace").length;
  const seen = { legend: [...plot.querySelectorAll(".legendtext")].map((entry) => entry.textContent), lines: lines(), ticks: ticks() };
  frame.scrollIntoView();

  const { x, y } = plot.data[0];
  const point = y.indexOf(Math.max(...y));
  const share = (value, [low, high]) => (value - low) / (high - low);
  const place = [share(x[point], plot.layout.xaxis.range), 1 - share(y[point], plot.layout.yaxis.range)];
  mouse("mousemove", area, ...place);
  await pause(200);
  seen.hover = plot.querySelector(".hovertext")?.textContent;
  mouse("mousedown", area, ...place);
  mouse("mouseup", area, ...place);
  await pause(500);
  seen.runs = frame.querySelector("pre")?.textContent;
  seen.link = frame.querySelector("pre a")?.getAttribute("href");

  mouse("mousedown", area, 0.1, 0.1);
  mouse("mousemove", area, 0.3, 0.9);
  mouse("mouseup", area, 0.3, 0.9);
  await pause(500);
  seen.zoomedTicks = ticks();

  HTMLAnchorElement.prototype.click = function () {
    seen.savedAs = this.download;
    const image = new DOMParser().parseFromString(decodeURIComponent(this.href.replace(/^[^,]*,/, "")), "image/svg+xml");
    seen.savedTexts = [...image.querySelectorAll("text")].map((text) => text.textContent);
  };
  frame.querySelector("button.save").click();
  await pause(1500);

  const entry = plot.querySelector(".legendtoggle");
  if (entry) {
    mouse("mousedown", entry);
    mouse("mouseup", entry);
    await pause(800);
  }
  seen.linesAfterHiding = lines();
  return seen;
}

async function usePage() {
  while (!document.body.dataset.drawnAfterMs) {
    await pause(50);
  }
  const frames = [...document.querySelectorAll("figure:has(.plot)")];
  const title = decodeURIComponent(location.hash.slice(1));
  const seen = await usePlot(frames.find((frame) => frame.querySelector("figcaption").textContent.includes(title)));
  seen.undrawn = frames.filter((frame) => !frame.querySelector(".main-svg")).length;
  seen.findings = [...document.querySelectorAll(".findings li")].map((finding) => finding.textContent);
  seen.foreign = document.querySelectorAll("img, i, .plot a").length;
  seen.overflows = document.documentElement.scrollWidth > document.documentElement.clientWidth;
  console.log(`SEEN ${JSON.stringify(seen)} END`);
}

usePage();
