// Picks the screen. The open table's id lives in the address, so a reload keeps the game.

import { withScript } from "./board.js";
import { request, showProblem, useArt } from "./dom.js";
import { showLobby } from "./lobby.js";
import { showReplay } from "./replay.js";
import { showTable } from "./table.js";

let leaveScreen = () => {};

async function route(setup) {
  leaveScreen();
  leaveScreen = () => {};
  showProblem(null);
  const id = location.hash.slice(1);
  if (setup.replays) return showReplay(setup.replays);
  if (!id) return showLobby(setup);
  try {
    leaveScreen = showTable(setup, await request(`tables/${encodeURIComponent(id)}`).then(withScript));
  } catch (error) {
    history.replaceState(null, "", "/");
    showLobby(setup);
    showProblem(error.message);
  }
}

try {
  const setup = await request("setup");
  useArt(setup.art);
  addEventListener("hashchange", () => route(setup));
  await route(setup);
} catch (error) {
  showProblem(error.message);
}
