// Stepping through saved games. The place lives in the address, so a reload keeps it.

import { request } from "./api.js";
import { loadGame, makeBoard } from "./board.js";
import { button, el, enable, field, fill, select } from "./dom.js";
import { seatName } from "./names.js";

const ALL = "all";
const clamp = (value, low, high) => Math.max(low, Math.min(high, Math.round(value) || low));

export async function showReplay({ count, first }) {
  let place = {}; // the game's number, the move, and the seat whose view is shown
  let shown = {}; // the same, of what is on the page
  let [length, board, requests] = [0, null, 0];

  const back = button("", { id: "back", ariaKeyShortcuts: "ArrowLeft" }, "← Back");
  const forward = button("primary", { id: "forward", ariaKeyShortcuts: "ArrowRight" }, "Next →");
  const slider = el("input", { type: "range", ariaLabel: "Move" });
  const counter = el("span.note.counter", { id: "counter" });
  const picker = el("input", { id: "number", type: "number", min: 1, max: count });
  back.onclick = () => go({ move: place.move - 1 });
  forward.onclick = () => go({ move: place.move + 1 });
  slider.oninput = () => go({ move: slider.valueAsNumber });
  picker.onchange = () => go({ game: picker.valueAsNumber, move: 0 });
  picker.onkeyup = (event) => event.key === "Enter" && forward.focus(); // the arrows step again

  async function go(change) {
    const wanted = (place = { ...place, ...change });
    const asked = ++requests;
    const position = (move) => {
      const view = wanted.seat === null ? "" : `?seat=${wanted.seat}`;
      return request(`replays/${wanted.game}/${move}${view}`);
    };
    try {
      wanted.game = clamp(wanted.game, 1, count);
      const start = wanted.game === shown.game ? null : await position(0);
      const game = start && (await loadGame(start.game));
      wanted.move = clamp(wanted.move, 0, start?.length ?? length);
      const table = await position(wanted.move);
      if (asked !== requests) return;
      if (game) setOut(game, table);
      draw(table);
    } catch (error) {
      if (!board && wanted.game === first) throw error;
      if (board) place = shown;
      else await go({ game: first, move: 0 }); // the address names a damaged game
      fill(board.problem, error.message);
    }
  }

  function setOut(game, table) {
    const focused = document.activeElement;
    const label = (seat) => (seat === ALL ? "everyone" : seatName(table, seat));
    const pick = (seat) => go({ seat });
    const seats = select("viewer", [ALL, ...table.players.keys()], null, pick, label);
    const controls = el(
      ".replay",
      {},
      el(".row.wide", {}, back, forward),
      el(".row", {}, slider, counter),
      el(".row", {}, field(`Game (of ${count})`, picker), field("Seen by", seats)),
    );
    board = makeBoard(game, table, { controls: () => controls });
    length = slider.max = table.length;
    focused.focus({ preventScroll: true });
  }

  function draw(table) {
    shown = place;
    [picker.value, slider.value] = [place.game, place.move];
    document.getElementById("viewer").value = table.viewer ?? ALL;
    counter.textContent = `Move ${place.move} of ${length}`;
    enable(back, place.move > 0);
    enable(forward, place.move < length);
    fill(board.problem);
    board.draw(table, table.revealed);
    const address = new URLSearchParams({ ...place, seat: table.viewer ?? ALL });
    history.replaceState(null, "", `#${address}`);
  }

  function followAddress() {
    const address = new URLSearchParams(location.hash.slice(1));
    const seat = /^(all|1?\d)$/.test(address.get("seat")) ? address.get("seat") : null;
    return go({ game: address.get("game") ?? first, move: address.get("move"), seat });
  }

  addEventListener("hashchange", followAddress);
  await followAddress();
}
