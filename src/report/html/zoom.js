// Adds zoom and a read-out to line charts, which are complete without it.
// A panel carries its ranges in `data-x` and `data-y`, so the values are read back from the drawn points.
"use strict";

function element(tag, attributes, text) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text ?? "";
  return made;
}

// Maps the range `from` onto the range `to`.
const scale = (from, to) => (value) => to[0] + ((value - from[0]) / (from[1] - from[0])) * (to[1] - to[0]);

// `value` with the digits that a change of `step` needs.
function shown(value, step) {
  if (Math.abs(value) < step / 1000) return "0";
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(step) + 1e-9) + 1;
  const rounded = Number(value.toPrecision(Math.min(Math.max(digits, 1), 17)));
  return Math.abs(rounded) < 1e-5 || Math.abs(rounded) >= 1e9 ? rounded.toExponential() : String(rounded);
}

function ticks([low, high], count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * count >= (high - low) * 0.999);
  const first = Math.ceil(low / step);
  const values = Array.from({ length: count + 1 }, (_, index) => (first + index) * step);
  return values.filter((value) => value <= high).map((value) => [value, shown(value, step)]);
}

function readPanel(group) {
  const area = group.querySelector(".area");
  const [left, top, width, height] = ["x", "y", "width", "height"].map((name) => Number(area.getAttribute(name)));
  const [x, y] = [group.dataset.x, group.dataset.y].map((range) => range.split(" ").map(Number));
  const [toX, toY] = [scale([0, width], x), scale([height, 0], y)];
  const paths = [...area.querySelectorAll("path")].map((node) => ({
    node,
    drawn: node.getAttribute("d"),
    points: [...node.getAttribute("d").matchAll(/([ML])([^ ]+) ([^MLh]+)(h0)?/g)]
      .map(([, pen, px, py, dot]) => ({ pen, x: toX(Number(px)), y: toY(Number(py)), dot: dot ?? "" })),
  }));
  const axes = group.querySelector(".axes");
  return { left, top, width, height, x, y, paths, axes, drawnAxes: [...axes.children] };
}

// The heights that a panel's lines take between two times, with some room.
function heights(panel, [from, to]) {
  let [low, high] = [Infinity, -Infinity];
  for (const { points } of panel.paths) {
    points.forEach((point, index) => {
      const near = [points[index - 1], point, points[index + 1]].filter(Boolean).map(({ x }) => x);
      if (Math.max(...near) >= from && Math.min(...near) <= to) [low, high] = [Math.min(low, point.y), Math.max(high, point.y)];
    });
  }
  const room = Math.max((high - low) / 20, (panel.y[1] - panel.y[0]) / 2000);
  return low <= high ? [low - room, high + room] : panel.y;
}

function drawPanel(panel, x, isLast) {
  const { left, top, width, height } = panel;
  const y = heights(panel, x);
  const [toX, toY] = [scale(x, [0, width]), scale(y, [height, 0])];
  for (const { node, points } of panel.paths) {
    node.setAttribute("d", points.map((p) => `${p.pen}${toX(p.x).toFixed(1)} ${toY(p.y).toFixed(1)}${p.dot}`).join(""));
  }
  const marks = [];
  for (const [value, label] of ticks(y, Math.round(height / 36))) {
    const at = top + toY(value);
    marks.push(element("line", { x1: left, x2: left + width, y1: at, y2: at, class: value === 0 ? "rule" : "grid" }));
    marks.push(element("text", { x: left - 6, y: at, "text-anchor": "end" }, label));
  }
  for (const [value, label] of ticks(x, Math.round(width / 90))) {
    const at = left + toX(value);
    marks.push(element("line", { x1: at, x2: at, y1: top, y2: top + height, class: "grid" }));
    if (isLast) marks.push(element("text", { x: at, y: top + height + 12, "text-anchor": "middle" }, label));
  }
  panel.axes.replaceChildren(...marks);
}

function restorePanel(panel) {
  for (const { node, drawn } of panel.paths) node.setAttribute("d", drawn);
  panel.axes.replaceChildren(...panel.drawnAxes);
}

function readings(panels, time) {
  const nearest = (best, point) => (Math.abs(point.x - time) < Math.abs(best.x - time) ? point : best);
  // A run that has ended has no value.
  const lasts = (points, [from, to]) => points.length && time <= points.at(-1).x + (to - from) / 1000;
  return panels.flatMap((panel) => panel.paths
    .filter(({ node, points }) => node.dataset.name && lasts(points, panel.x))
    .map(({ node, points }) => `${node.dataset.name}: ${shown(points.reduce(nearest).y, (panel.y[1] - panel.y[0]) / 2000)}`));
}

function addZoom(figure) {
  const chart = figure.querySelector(".chart");
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const controls = add(figure, "div", { className: "controls" });
  const hint = add(controls, "span", { textContent: "Drag to zoom" });
  const reset = add(controls, "button", { textContent: "Show all", hidden: true });
  const readout = add(figure, "div", { className: "readout", hidden: true });
  const cursor = chart.appendChild(element("rect", { class: "band dark" }));
  // Read on first use, so that a page of many long curves opens at once.
  let panels, view, pressed;

  function locate(event) {
    panels ??= [...chart.querySelectorAll(".panel")].map(readPanel);
    const { left, width, x } = panels[0];
    const pixel = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse()).x;
    const inside = Math.min(Math.max(pixel, left), left + width);
    return { pixel: inside, time: scale([left, left + width], view ?? x)(inside) };
  }

  function show(range) {
    view = range;
    panels.forEach((panel, index) => (range ? drawPanel(panel, range, index === panels.length - 1) : restorePanel(panel)));
    [hint.hidden, reset.hidden] = [Boolean(range), !range];
  }

  function leave() {
    pressed = undefined;
    readout.hidden = true;
    cursor.setAttribute("width", 0);
  }

  chart.addEventListener("pointerdown", (event) => {
    pressed = locate(event);
    chart.setPointerCapture(event.pointerId);
  });
  chart.addEventListener("pointermove", (event) => {
    const here = locate(event);
    const [start, last, frame] = [(pressed ?? here).pixel, panels.at(-1), figure.getBoundingClientRect()];
    cursor.setAttribute("x", Math.min(start, here.pixel));
    cursor.setAttribute("width", Math.abs(start - here.pixel) + 1.5);
    cursor.setAttribute("y", panels[0].top);
    cursor.setAttribute("height", last.top + last.height - panels[0].top);
    const [from, to] = view ?? last.x;
    readout.textContent = [`at ${shown(here.time, (to - from) / 1000)}`, ...readings(panels, here.time)].join("\n");
    readout.hidden = false;
    const offset = event.clientX - frame.left;
    readout.style.left = `${offset > frame.width / 2 ? offset - readout.offsetWidth - 14 : offset + 14}px`;
    readout.style.top = `${event.clientY - frame.top + 14}px`;
  });
  chart.addEventListener("pointerup", (event) => {
    const [start, end] = [pressed, locate(event)];
    leave();
    if (!start || Math.abs(end.pixel - start.pixel) < 5) return;
    const range = [start.time, end.time].sort((a, b) => a - b);
    // The drawn points hold no finer detail than this.
    if (range[1] - range[0] > (panels[0].x[1] - panels[0].x[0]) / 20000) show(range);
  });
  chart.addEventListener("pointerleave", leave);
  chart.addEventListener("dblclick", () => show(undefined));
  reset.addEventListener("click", () => show(undefined));
}

document.querySelectorAll("figure.zoom").forEach(addZoom);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((folded) => (folded.open = true)));
