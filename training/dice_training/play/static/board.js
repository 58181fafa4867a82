// The layout that live tables and replays share.

import { el, fill, seatName } from "./dom.js";

export const GAMES = {};

export async function withScript(table) {
  GAMES[table.game] ??= await import(`./${table.game}.js`);
  return table;
}

export function makeBoard(table, ...panels) {
  const status = el("p.status", { id: "status", ariaLive: "polite" });
  const scene = el(".scene");
  const controls = el(".controls", { id: "controls" });
  const log = el("ol.log", { id: "log", tabIndex: 0 });
  const rules = table.rules.split("\n").map((line) => el("p", {}, line));
  const side = el(
    "aside",
    {},
    panels,
    el("section.card", {}, el("h2", {}, "Log"), log),
    el("details.card", {}, el("summary", {}, "Rules"), rules),
  );
  document.getElementById("title").textContent = table.title;
  fill(document.getElementById("page"), el(".board", {}, el(".play", {}, status, scene, controls), side));

  return {
    controls,
    // With `revealing`, the showdown or challenge that has just happened takes the stage.
    draw(current, revealing) {
      status.textContent = statusLine(current, revealing);
      fill(scene, GAMES[current.game].scene(current, revealing));
      fill(log, current.log.map((line) => el("li", {}, line)));
      log.scrollTop = log.scrollHeight;
    },
  };
}

function statusLine(table, revealing) {
  const { to_move: mover, winners } = table.views[0];
  if (mover === null) {
    if (!winners.length) return "Game over: out of turns, and nobody wins";
    const verb = winners.length > 1 ? "share the win" : winners[0] === table.seat ? "win" : "wins";
    return `Game over: ${winners.map((seat) => seatName(table, seat)).join(" and ")} ${verb}`;
  }
  if (revealing) return GAMES[table.game].EVENT;
  return mover === table.seat ? "Your move" : `${seatName(table, mover)} is to move`;
}
