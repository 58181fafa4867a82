// Stepping through saved games.

import { makeBoard, withScript } from "./board.js";
import { el, field, fill, request, showProblem } from "./dom.js";

export async function showReplay({ count, first }) {
  let [number, moves, length, board, slider] = [first, 0, 0, null, null];

  async function go(target) {
    const wanted = [number, (moves = Math.max(0, Math.min(target, length)))].join("/");
    try {
      const table = await request(`replays/${wanted}`).then(withScript);
      if (wanted !== `${number}/${moves}`) return;
      if (!board) setOut(table);
      slider.value = moves;
      document.getElementById("counter").textContent = `Move ${moves} of ${length}`;
      board.draw(table, table.revealed);
      showProblem(null);
    } catch (error) {
      showProblem(error.message);
    }
  }

  function setOut(table) {
    [board, length] = [makeBoard(table), table.length];
    slider = el("input", { type: "range", max: length, ariaLabel: "Move", oninput: () => go(slider.valueAsNumber) });
    fill(
      board.controls,
      el("button", { id: "back", onclick: () => go(moves - 1) }, "← Back"),
      el("button.primary", { id: "forward", onclick: () => go(moves + 1) }, "Next →"),
      slider,
      el("span.note", { id: "counter" }),
    );
  }

  const pick = (event) => {
    [number, board] = [Math.max(1, Math.min(count, Math.round(event.target.valueAsNumber) || 1)), null];
    event.target.value = number;
    go(0);
  };
  const picker = el("input", { id: "number", type: "number", min: 1, max: count, value: first, onchange: pick });
  fill(document.getElementById("tools"), field(`Game (of ${count})`, picker));
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && event.target.tagName !== "INPUT") go(moves + step);
  });
  await go(0);
}
