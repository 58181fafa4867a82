// A live table: sending moves, and pacing the agents.

import { request } from "./api.js";
import { makeBoard } from "./board.js";
import { makeCoach } from "./coach.js";
import { button, confirmation, el, enable, field, fill, select, showOnly } from "./dom.js";
import { forget, remember } from "./resume.js";

const PACES = { slow: 1800, normal: 900, fast: 250, instant: 0 }; // ms before an agent moves
const EVENT_MOVES = 4; // an event that waits for nobody stays for this many moves' time
const STALE = "That move came too late: the game had gone on, perhaps in another tab.";

export function showTable(setup, game, table) {
  let pace = sessionStorage.getItem("pace") ?? "normal";
  let [revealing, paused, busy, gone, timer] = [table.revealed, false, false, false, 0];
  let isLost = false; // whether the server no longer has this table

  const pause = button("primary", { id: "pause", onclick: togglePause }, "Pause");
  const step = button("", { id: "step", onclick: proceed }, "Next move");
  const onward = button("primary.once", { id: "continue", onclick: proceed }, "Continue");
  const again = button("primary.once", { id: "again", onclick: leave }, "New game");
  const panels = {
    watching: el(".row.wide", {}, pause, step),
    revealing: el(".row.wide", {}, onward),
    over: el(".row.wide", {}, again),
  };
  const question = confirmation(
    "End this game?",
    "It is not over, and you cannot come back to it.",
    { id: "stay", label: "Keep playing" },
    { id: "end", label: "End it", act: leave },
  );
  question.onclose = schedule;
  const coach = makeCoach(game, setup.games[table.game].agents, table, showLoss);
  const board = makeBoard(game, table, {
    play: (name) => send("moves", { action: table.legal[name] }),
    controls: (parts) => {
      if (table.seat !== null) panels.playing = parts.controls;
      return Object.values(panels);
    },
    tools: [button("once", { id: "leave", onclick: askToLeave }, "New game"), question],
    coach: coach.node,
    pace: field("Pace", select("pace", Object.keys(PACES), pace, setPace)),
  });

  const mover = () => table.views[0].to_move;
  const isOver = () => isLost || mover() === null;
  const isNext = () => !isOver() && mover() === table.seat;
  const waitsForPlayer = () =>
    isNext() || (revealing && table.seat !== null && game.waitsToContinue(table));

  function currentPanel() {
    if (isOver()) return panels.over;
    if (revealing && waitsForPlayer()) return panels.revealing;
    return table.seat === null || game.isOut(table) ? panels.watching : panels.playing;
  }

  function draw() {
    const [panel, focused] = [currentPanel(), document.activeElement];
    board.draw(revealing || isLost ? { ...table, legal: {} } : table, revealing);
    showOnly(panel, Object.values(panels));
    enable(step, paused);
    if (focused === document.body || focused.closest(".away")) {
      // A game's first button only selects, so a stray Enter on it makes no move.
      const home = panel.querySelector('[aria-pressed="true"]') ?? panel.querySelector("button");
      home?.focus({ preventScroll: true });
    }
    const isDue = !revealing && (isNext() || (table.seat === null && !isOver()));
    coach.advise(isDue ? table : null);
    (isOver() ? forget : remember)(table.id);
    schedule();
  }

  function schedule() {
    clearTimeout(timer);
    if (gone || paused || question.open || isOver() || waitsForPlayer()) return;
    timer = setTimeout(proceed, PACES[pace] * (revealing ? EVENT_MOVES : 1));
  }

  function setPace(name) {
    sessionStorage.setItem("pace", (pace = name));
    schedule();
  }

  function togglePause() {
    paused = !paused;
    pause.textContent = paused ? "Resume" : "Pause";
    enable(step, paused);
    schedule();
  }

  function proceed() {
    if (!revealing) return send("advance", {});
    revealing = false;
    draw();
  }

  async function send(route, body) {
    if (busy) return;
    busy = true;
    let notice = null;
    const catchUp = (error) => {
      if (error.status !== 409) throw error;
      if (route === "moves") notice = STALE;
      return request(`tables/${table.id}`);
    };
    try {
      const path = `tables/${table.id}/${route}`;
      table = await request(path, { ...body, moves_made: table.moves_made }).catch(catchUp);
      revealing = table.revealed;
      // A notice stays while the agents move, so that there is time to read it.
      if (route === "moves" || board.problem.querySelector("button")) fill(board.problem, notice);
      if (!gone) draw();
    } catch (error) {
      const retry = button("once", { id: "retry", onclick: () => send(route, body) }, "Try again");
      if (error.status === 404) showLoss(error);
      else fill(board.problem, error.message, retry);
    } finally {
      busy = false;
    }
  }

  function showLoss(error) {
    if (gone) return;
    isLost = true;
    draw();
    board.halt("The game cannot go on");
    fill(board.problem, error.message);
  }

  function askToLeave() {
    if (isOver()) return leave();
    question.showModal();
    schedule();
  }

  async function leave() {
    stop();
    forget(table.id);
    if (isLost) return location.assign("/"); // a server that has restarted may offer other agents
    await request(`tables/${table.id}`, undefined, "DELETE").catch(() => {}); // it expires anyway
    location.hash = "";
  }

  function stop() {
    gone = true;
    clearTimeout(timer);
  }

  draw();
  return stop;
}
