// The table of a game that has no script of its own: its text, and a button for each move.
// A game's script exports `mount`, and whichever of the rest it does differently.

import { button, el, enable, fill } from "./dom.js";
import { withNames } from "./names.js";
import { seatCard, seatMood } from "./seats.js";

const MOST_KEPT = 4; // with more buttons, those of moves that are not legal give way

// The status while a move that the game's record `reveals` is on show.
export const EVENT = "Event";
// Whether that stays until the player continues.
export const waitsToContinue = () => true;
// Whether the player has no more part in a game that goes on.
export const isOut = () => false;
// Help to stand above the rules.
export const key = () => null;
// A line of the log, the lines of the last move, and a move's name, as the page shows them.
export const reword = (line) => line;
export const brief = (table) => table.last_move;
export const moveName = (table, name) => name;

// Builds the table's parts once, so that controls keep their place and their focus.
// `draw` brings them up to date, and `play` takes the name of a move.
export function mount(_, play) {
  const [players, text] = [el(".seats.crowded"), el(".card.text")];
  const controls = el(".moves");
  const buttons = new Map();

  function draw(table) {
    const card = (player, seat) => seatCard(table, seat, seatMood(table, seat));
    fill(players, table.players.map(card));
    fill(text, table.text.split("\n").map((line) => el("p", {}, withNames(table, line))));
    const legal = Object.keys(table.legal);
    if (legal.length && new Set([...buttons.keys(), ...legal]).size > MOST_KEPT) {
      for (const [name, each] of buttons) {
        if (legal.includes(name)) continue;
        each.remove();
        buttons.delete(name);
      }
    }
    for (const name of legal.filter((each) => !buttons.has(each))) {
      buttons.set(name, button("once", { name, onclick: () => play(name) }, name));
      controls.append(buttons.get(name));
    }
    buttons.forEach((each, name) => enable(each, name in table.legal));
  }

  return { seats: [players, text], stage: null, controls, draw };
}
