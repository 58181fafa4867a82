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

export function select(id, values, chosen, onChange, label = String) {
  const options = values.map((value) => el("option", { selected: value === chosen }, label(value)));
  return el("select", { id, onchange: (event) => onChange(values[event.target.selectedIndex]) }, options);
}

export function field(label, control) {
  return el("label.field", {}, el("span", {}, label), control);
}

export function percent(chance) {
  return `${Math.round(100 * chance)}%`;
}

export function seatName(table, seat) {
  return seat === table.seat ? "You" : `player_${seat}`;
}

export function seatCard(table, seat, ...content) {
  const view = table.views[0];
  const isLit = view.to_move === seat || view.winners.includes(seat);
  const who = seat === table.seat ? `player_${seat}` : table.players[seat];
  return el(
    `.card.seat.${isLit ? "lit" : ""}`,
    {},
    el("h3", {}, seatName(table, seat), el("small", { title: who }, who)),
    content,
  );
}

export function showProblem(message) {
  const banner = document.getElementById("problem");
  banner.textContent = message ?? "";
  banner.hidden = !message;
}

export async function request(path, body, method = body ? "POST" : "GET") {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(`/api/${path}`, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. Reload the page once it runs again.");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.detail), { status: response.status });
  return answer;
}
