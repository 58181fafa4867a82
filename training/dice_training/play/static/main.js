// Picks the screen. The open table's id lives in the address, so a reload keeps the game.

import { request } from "./api.js";
import { loadGame } from "./board.js";
import { button, fill, problemBox, showPage, useArt } from "./dom.js";
import { showLobby } from "./lobby.js";
import { knowAgents } from "./names.js";
import { watchPresses } from "./presses.js";
import { showReplay } from "./replay.js";
import { showTable } from "./table.js";

let leaveScreen = null;

async function route(setup) {
  const address = location.hash;
  const show = await screenAt(setup, address.slice(1));
  if (address !== location.hash) return; // the player has gone on meanwhile
  leaveScreen?.();
  leaveScreen = show();
}

async function screenAt(setup, id) {
  if (!id) return () => showLobby(setup);
  try {
    const table = await request(`tables/${encodeURIComponent(id)}`);
    const game = await loadGame(table.game);
    return () => showTable(setup, game, table);
  } catch (error) {
    return () => {
      history.replaceState(null, "", "/");
      showLobby(setup, error.message);
    };
  }
}

watchPresses();
try {
  const setup = await request("setup");
  useArt(setup.art);
  if (setup.replays) {
    await showReplay(setup.replays);
  } else {
    knowAgents(Object.values(setup.games).flatMap((game) => game.agents));
    addEventListener("hashchange", () => route(setup));
    await route(setup);
  }
} catch (error) {
  const retry = button("", { onclick: () => location.reload() }, "Try again");
  showPage("dice-envs", fill(problemBox(), error.message, retry));
}
