// The table of a game that has no script of its own: its text, and a button for each move.

import { el, seatCard } from "./dom.js";

export const EVENT = "Event";
export const waitsToContinue = () => true;

export function scene(table) {
  return [
    el(".seats.narrow", {}, table.players.map((_, seat) => seatCard(table, seat))),
    el(".card.stage", {}, table.text.split("\n").map((line) => el("p", {}, line))),
  ];
}

export function controls(table, play) {
  const button = (name) => el("button.move", { name, onclick: () => play(name) }, name);
  return el(".row", {}, Object.keys(table.legal).map(button));
}
