// The layout that live tables and replays share. It fills the window: the status stays at the top
// and the controls at the bottom, and only the seats between them give way.

import { button, el, fill, paragraphs, problemBox, showPage } from "./dom.js";
import { makeLog } from "./log.js";
import { does, seatName, withNames } from "./names.js";

const loaded = {};

// A game's script, with plain.js for whatever it leaves out.
export async function loadGame(name) {
  loaded[name] ??= await Promise.all([import("./plain.js"), import(`./${name}.js`), style(name)]);
  const [plain, own] = loaded[name];
  return { ...plain, ...own };
}

function style(name) {
  return new Promise((done) => {
    const sheet = { rel: "stylesheet", href: `/static/${name}.css`, onload: done, onerror: done };
    document.head.append(el("link", sheet));
  });
}

export function makeBoard(game, table, { play, controls, tools, coach, pace }) {
  const parts = game.mount(table, play);
  const status = el("p.status", { id: "status" });
  const lastMove = el("p.last-move", { id: "last-move" });
  const seats = el(".seats-area", {}, parts.seats);
  const problem = problemBox();
  const words = (line) => withNames(table, game.reword(line));
  const log = makeLog(words);
  const panels = {
    ...(coach && { Coach: el("section.card", {}, coach) }),
    Log: el("section.card.log-panel", {}, el(".heading", {}, el("h2", {}, "Log"), pace), log.node),
    Rules: el("section.card.rules", {}, game.key(table), rules(table)),
  };
  const tabs = makeTabs(seats, panels);
  const board = el(
    ".board",
    {},
    el("header", {}, el("h1", {}, table.title), tabs.node, tools),
    el(".news", { ariaLive: "polite" }, status, lastMove),
    seats,
    el("aside", {}, Object.values(panels)),
    el(".front", {}, parts.stage, problem, el(".stack", { id: "controls" }, controls(parts))),
  );
  showPage(table.title, board);

  function showStatus(text, mood) {
    status.className = `status ${mood}`;
    fill(status, text);
  }

  return {
    problem,
    halt: (text) => showStatus(text, "bad"),
    // With `revealing`, the showdown or challenge that has just happened takes the stage.
    draw(current, revealing) {
      const [text, mood] = statusOf(game, current, revealing);
      showStatus(text, mood);
      const waits = revealing && current.seat !== null && game.waitsToContinue(current);
      tabs.giveWay(waits ? Object.keys(panels) : revealing ? ["Coach"] : []);
      fill(lastMove, game.brief(current).map(words).join(" "));
      parts.draw(current, revealing);
      log.draw(current);
      board.dataset.moves = current.moves_made;
    },
  };
}

function rules(table) {
  return [el("h2", {}, "Rules"), paragraphs(table.rules)];
}

// On a phone the panels take turns with the seats. A wide window shows them all, and no tabs.
function makeTabs(seats, panels) {
  const places = Object.entries({ Table: seats, ...panels });
  let chosen = "Table";
  const open = (shown) => {
    places.forEach(([name, place], index) => {
      place.classList.toggle("closed", name !== shown);
      buttons[index].ariaPressed = name === shown;
    });
  };
  const buttons = places.map(([name]) =>
    button("", { id: `tab-${name.toLowerCase()}`, onclick: () => open((chosen = name)) }, name),
  );
  return {
    node: el("nav.tabs", {}, buttons),
    // The named panels give way to the seats, as for a showdown, until the next call.
    giveWay: (names) => open(names.includes(chosen) ? "Table" : chosen),
  };
}

function statusOf(game, table, revealing) {
  const { to_move: mover, winners } = table.views[0];
  if (mover === null) {
    const hasLost = table.seat !== null && !winners.includes(table.seat);
    return [`Game over: ${result(table, winners)}`, hasLost ? "bad" : "good"];
  }
  const turn = mover === table.seat ? "Your move" : `${seatName(table, mover)} is to move`;
  const text = revealing ? game.EVENT : turn;
  if (table.seat !== null && game.isOut(table)) return [`You are out. ${text}`, "bad"];
  return [text, revealing || mover === table.seat ? "yours" : ""];
}

function result(table, winners) {
  if (!winners.length) return "out of turns";
  if (winners.length === 1) return does(table, winners[0], "wins");
  if (winners.length === 2) {
    return `${winners.map((seat) => seatName(table, seat)).join(" and ")} win`;
  }
  const others = winners.length - 1;
  return winners.includes(table.seat) ? `You and ${others} more win` : `${others + 1} players win`;
}
