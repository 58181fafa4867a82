// Building elements. Strings always become text nodes, so a name can never become markup.

const SVG = "http://www.w3.org/2000/svg";
let drawings = {};

export function useArt(art) {
  drawings = art;
}

export function el(spec, properties = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = Object.assign(document.createElement(tag || "div"), properties);
  node.classList.add(...classes.filter(Boolean));
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(3).filter((child) => child || child === 0));
  return node;
}

export function showPage(title, ...children) {
  document.title = title;
  fill(document.getElementById("page"), ...children);
  scrollTo(0, 0);
}

export function art(name, faded = false) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 100 100");
  svg.setAttribute("role", "img");
  svg.setAttribute("aria-label", name === "hidden" ? "hidden die" : name);
  svg.setAttribute("class", faded ? "art faded" : "art");
  for (const [colour, points] of drawings[name]) {
    const polygon = document.createElementNS(SVG, "polygon");
    polygon.setAttribute("points", points.join(" "));
    polygon.setAttribute("fill", colour);
    svg.append(polygon);
  }
  return svg;
}

export function button(classes, properties, ...children) {
  const defaults = { type: "button", ariaDisabled: false };
  return el(`button.${classes}`, { ...defaults, ...properties }, ...children);
}

// Unlike `disabled`, this lets a button keep the focus. presses.js ignores its clicks.
export function enable(control, isEnabled) {
  control.ariaDisabled = !isEnabled;
}

// Of panels that share one place, shows one. The place keeps the size of the largest.
export function showOnly(chosen, panels) {
  for (const panel of panels) panel.classList.toggle("away", panel !== chosen);
}

export function select(id, values, chosen, onChange, label = String) {
  const option = (value) => el("option", { value, selected: value === chosen }, label(value));
  const onchange = (event) => onChange(values[event.target.selectedIndex]);
  return el("select", { id, onchange }, values.map(option));
}

export function field(label, control, ...rest) {
  return el("label.field", {}, el("span", {}, label), control, ...rest);
}

export function grid(classes, headings, rows) {
  const head = el("tr", {}, headings.map((heading) => el("th", { scope: "col" }, heading)));
  return el(`table.${classes}`, {}, el("thead", {}, head), el("tbody", {}, rows));
}

export function gridRow(classes, heading, cells) {
  const data = cells.map((cell) => el("td", {}, cell));
  return el(`tr.${classes}`, {}, el("th", { scope: "row" }, heading), data);
}

export function paragraphs(text) {
  return text.split("\n").map((line) => el("p", {}, line));
}

// Each screen puts this beside the controls that it is about. It shows only while it has content.
export function problemBox() {
  return el("p.problem", { id: "problem", role: "alert" });
}

// A question before something that cannot be undone. The harmless answer comes first, and so has
// the focus. Each answer has an `id`, a `label`, and perhaps an `act` to call.
export function confirmation(question, detail, no, yes) {
  const answer = (classes, { id, label, act }) => {
    const onclick = () => {
      dialog.close();
      act?.();
    };
    return button(`once.${classes}`, { id, onclick }, label);
  };
  const answers = el(".row", {}, answer("primary", no), answer("danger", yes));
  const content = [el("h2", {}, question), el("p", {}, detail), answers];
  const dialog = el("dialog.card", { ariaLabel: question }, content);
  return dialog;
}
