// A live table: sending moves, pacing the agents, and the coach.

import { GAMES, makeBoard } from "./board.js";
import { el, field, fill, percent, request, select, showProblem } from "./dom.js";

const PACES = { slow: 1800, normal: 900, fast: 250, instant: 0 }; // milliseconds before an agent moves
const EVENT_MOVES = 4; // a showdown or a challenge stays for this many moves' time, if nobody is playing
const NO_COACH = "nobody";

export function showTable(setup, table) {
  const game = GAMES[table.game];
  const advice = el(".advice", { id: "advice" });
  let coach = sessionStorage.getItem("coaching") === "off" ? NO_COACH : table.coach;
  let pace = sessionStorage.getItem("pace") ?? "normal";
  let [revealing, paused, busy, gone, timer] = [table.revealed, false, false, false, 0];

  const coaches = select("coach", [NO_COACH, ...setup.games[table.game].agents], coach, (name) => {
    coach = name;
    sessionStorage.setItem("coaching", name === NO_COACH ? "off" : "on");
    askCoach();
  });
  const board = makeBoard(table, el("section.card", {}, field("Coach", coaches), advice));
  const paces = select("pace", Object.keys(PACES), pace, (name) => {
    sessionStorage.setItem("pace", (pace = name));
    schedule();
  });
  fill(document.getElementById("tools"), field("Pace", paces), el("button", { id: "leave", onclick: leave }, "New game"));

  const mover = () => table.views[0].to_move;
  const isMine = () => !revealing && mover() !== null && mover() === table.seat;

  function draw() {
    const hadFocus = board.controls.contains(document.activeElement) || document.activeElement === document.body;
    board.draw(table, revealing);
    if (mover() === null) {
      fill(board.controls, el("button.primary", { id: "again", onclick: leave }, "New game"));
    } else if (table.seat === null) {
      const toggle = () => ((paused = !paused), draw());
      fill(
        board.controls,
        el("button.primary", { id: "pause", onclick: toggle }, paused ? "Resume" : "Pause"),
        el("button", { id: "step", disabled: !paused, onclick: proceed }, "Next move"),
      );
    } else if (revealing) {
      fill(board.controls, el("button.primary", { id: "continue", onclick: proceed }, "Continue"));
    } else {
      fill(board.controls, game.controls(table, (name) => send("moves", { action: table.legal[name] })));
    }
    const first = board.controls.querySelector(".primary:enabled") ?? board.controls.querySelector("button:enabled");
    if (hadFocus) first?.focus({ preventScroll: true });
    askCoach();
    schedule();
  }

  function schedule() {
    clearTimeout(timer);
    const waitsForPlayer = isMine() || (revealing && table.seat !== null && game.waitsToContinue(table));
    if (gone || paused || mover() === null || waitsForPlayer) return;
    timer = setTimeout(proceed, PACES[pace] * (revealing ? EVENT_MOVES : 1));
  }

  function proceed() {
    if (!revealing) return send("advance", {});
    revealing = false;
    draw();
  }

  async function send(route, body) {
    if (busy) return;
    busy = true;
    board.controls.querySelectorAll("button").forEach((button) => (button.disabled ||= table.seat !== null));
    try {
      // A stale request means that another tab has played on: catch up with it.
      table = await request(`tables/${table.id}/${route}`, { ...body, moves_made: table.moves_made }).catch((error) => {
        if (error.status !== 409) throw error;
        return request(`tables/${table.id}`);
      });
      revealing = table.revealed;
      if (!gone) draw();
    } catch (error) {
      if (!gone) showProblem(error.message);
    } finally {
      busy = false;
    }
  }

  async function askCoach() {
    const [asked, advisor] = [table, coach];
    const isDue = isMine() || (table.seat === null && mover() !== null && !revealing);
    const idle = coach === NO_COACH ? "Choose an agent to see what it would do." : "Advice comes with each of your moves.";
    fill(advice, el("p.note", {}, idle));
    if (coach === NO_COACH || !isDue) return;
    const answer = await request(`tables/${table.id}/coach?agent=${encodeURIComponent(coach)}`).catch((error) => error);
    if (asked === table && advisor === coach) fill(advice, adviceRows(answer));
  }

  async function leave() {
    stop();
    await request(`tables/${table.id}`, undefined, "DELETE").catch(() => {});
    location.hash = "";
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.tagName === "SELECT") return;
    const button = board.controls.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}" i]:enabled`);
    if (!button) return;
    event.preventDefault();
    button.click();
  }

  function stop() {
    gone = true;
    clearTimeout(timer);
    removeEventListener("keydown", onKey);
  }

  addEventListener("keydown", onKey);
  draw();
  return stop;
}

function adviceRows(answer) {
  if (answer instanceof Error) return el("p.note", {}, answer.message);
  const row = (tip) =>
    el(
      ".tip",
      {},
      el("span", {}, tip.move),
      el("progress", { value: tip.probability }),
      el("b", {}, percent(tip.probability)),
      tip.chance_right !== null && el("small", {}, `${percent(tip.chance_right)} ${tip.move === "call" ? "right" : "true"}`),
    );
  const odds = answer.bid_holds !== null && `By the mover's dice alone, the standing bid is ${percent(answer.bid_holds)} likely.`;
  return [answer.advice.map(row), odds && el("p.note", {}, odds)];
}
