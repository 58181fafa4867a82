// The lobby's seats. A seat holds HUMAN, an agent's name, or null until somebody is chosen for it.

import { button, el, field, fill, select } from "./dom.js";
import { baseName, marked } from "./names.js";

export const HUMAN = "human";

// When the table shrinks, the player keeps a seat, and then the agent `kept`, if one is named.
export function resized(seats, count, kept) {
  const staying = Array.from({ length: count }, (_, seat) => seats[seat] ?? null);
  for (const name of [HUMAN, kept]) {
    if (!name || !seats.includes(name) || staying.includes(name)) continue;
    const safe = [staying.indexOf(HUMAN), staying.indexOf(kept)];
    const lastUnsafe = staying.findLastIndex((_, seat) => !safe.includes(seat));
    staying[staying.includes(null) ? staying.lastIndexOf(null) : lastUnsafe] = name;
  }
  return staying;
}

// The player moves by changing places with whoever sat there.
export function seated(seats, seat, name) {
  const swap = (other) => (name === HUMAN && other === HUMAN ? seats[seat] : other);
  return seats.map(swap).with(seat, name);
}

// One seat's list and the line under it. `draw` changes them in place, so an open list stays open.
export function seatField(game, seat, { sit, hasOwnRules, adoptRules }) {
  const menu = select(`seat-${seat}`, [HUMAN, ...game.agents], null, sit);
  const note = el("small.note", { id: `seat-note-${seat}` });
  const adopt = button("", { id: `adopt-${seat}`, onclick: () => adoptRules(menu.value) });
  fill(adopt, "Use its rules");

  function draw(name, verdict) {
    for (const option of menu.options) {
      const { value } = option;
      option.text = value === HUMAN ? "You" : marked(baseName(value), value, verdict);
    }
    menu.value = name;
    const fault = verdict.refusals[name] ?? verdict.warnings[name];
    note.classList.toggle("bad", Boolean(fault));
    fill(note, fault ?? game.agent_notes[name]);
    adopt.hidden = !(fault && hasOwnRules(name));
  }

  return { node: el(".seat-field", {}, field(`Seat ${seat + 1}`, menu, note), adopt), draw };
}
