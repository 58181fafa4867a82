// Showing who sits at a table.

import { el } from "./dom.js";
import { nameParts } from "./names.js";

// "lit" for the mover and for the winners.
export function seatMood(table, seat) {
  const view = table.views[0];
  return view.to_move === seat || view.winners.includes(seat) ? "lit" : "";
}

// A long name is cut short, but not its letter.
export function seatLabel(table, seat) {
  const [name, letter] = nameParts(table, seat);
  const parts = [el("span.name", {}, name), letter && `\u00a0${letter}`];
  return el("span.seat-label", { title: table.players[seat] }, parts);
}

export function seatCard(table, seat, mood, ...content) {
  return el(`.card.seat.${mood}`, {}, el("h3", {}, seatLabel(table, seat)), content);
}
