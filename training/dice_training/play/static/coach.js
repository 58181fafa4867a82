// The coach: what the mover's best moves are worth, and what an agent would do in its place.

import { request } from "./api.js";
import { el, field, fill, grid, gridRow, select } from "./dom.js";
import { baseName, marked } from "./names.js";
import { seatLabel } from "./seats.js";

const NOBODY = "nobody";
const WATCHING_MS = 300; // a watcher gets advice only on a position that stays this long

// `onLost` is called with the error if the server no longer has the table.
export function makeCoach(game, agents, table, onLost) {
  const [storeKey, names] = [`coach of ${table.game}`, [NOBODY, ...agents]];
  const stored = sessionStorage.getItem(storeKey);
  const advice = el(".advice", { id: "advice" });
  let coach = names.includes(stored) ? stored : table.coach;
  let position = null; // the table, while advice is due
  let questions = 0;

  const pick = (name) => {
    sessionStorage.setItem(storeKey, (coach = name));
    ask();
  };
  const menu = select("coach", names, coach, pick, baseName);

  async function ask() {
    const [asked, question] = [position, ++questions];
    if (coach === NOBODY) return note("Choose an agent to see what it would do.");
    if (!asked) return note("Advice comes when there is a move to make.");
    note("Thinking…");
    if (asked.seat === null) await new Promise((done) => setTimeout(done, WATCHING_MS));
    if (question !== questions) return;
    const path = `tables/${asked.id}/coach?agent=${encodeURIComponent(coach)}`;
    const answer = await request(path).catch((error) => error);
    if (question !== questions) return;
    if (answer.status === 404) onLost(answer);
    else if (answer instanceof Error) note(answer.message);
    else fill(advice, adviceParts(game, asked, answer));
  }

  function note(text) {
    fill(advice, el("p.note", {}, text));
  }

  // A coach that was chosen for other rules gives way to one that knows these.
  async function markRefusals() {
    const verdict = await request("rules", { game: table.game, options: table.asked_for });
    for (const option of menu.options) {
      option.text = marked(option.text, option.value, verdict);
      option.disabled = option.value in verdict.refusals;
    }
    if (!(coach in verdict.refusals)) return;
    menu.value = coach = table.coach;
    ask();
  }

  markRefusals().catch(() => {}); // without the marks, a refusal shows in place of the advice
  return {
    node: [field("Coach", menu), advice],
    advise(current) {
      position = current;
      ask();
    },
  };
}

function adviceParts(game, table, { advice, bid_holds: holds, beliefs, notes }) {
  const odds = el("b", {}, `The standing bid is ${percent(holds)} likely to hold. `);
  return [
    moveTable(game, table, advice),
    el("p.note", {}, holds !== null && odds, notes.join(" ")),
    beliefs && handTable(table, beliefs),
  ];
}

// Of these, the columns for which the server sent figures are shown.
const COLUMNS = {
  win_chance: ["Win chance", winChance],
  probability: ["Coach plays", (tip) => percent(tip.probability)],
  chance_right: ["Is right", (tip) => percent(tip.chance_right)],
};

function moveTable(game, table, advice) {
  const columns = Object.entries(COLUMNS).filter(([key]) => advice.some((tip) => key in tip));
  const row = (tip) => {
    const cells = columns.map(([key, [, cell]]) => key in tip && cell(tip));
    return gridRow("tip", game.moveName(table, tip.move), cells);
  };
  return grid("tips", ["Move", ...columns.map(([, [heading]]) => heading)], advice.map(row));
}

function winChance({ win_chance: chance, error }) {
  const points = Math.round(100 * error);
  const margin = points > 0 && el("small.note", { title: "standard error" }, ` ±${points}`);
  return [el("b", {}, percent(chance)), margin];
}

// What the rivals' bids give away.
function handTable(table, { rivals, has_wilds: hasWilds }) {
  const faces = rivals[0].matching.map((_, index) => `${index + 1}s`);
  const row = ({ seat, matching }) =>
    gridRow("belief", seatLabel(table, seat), matching.map((mean) => mean.toFixed(1)));
  const hands = grid("tips", ["Rival", ...faces], rivals.map(row));
  hands.createCaption().append(`Mean number of dice held${hasWilds ? ", counting wild ones" : ""}`);
  return el(".beliefs", {}, hands);
}

// Only what is certain reads as 0% or 100%.
function percent(chance) {
  const doubt = Math.min(chance, 1 - chance);
  if (doubt < 1e-12 || doubt >= 0.01) return `${Math.round(100 * chance)}%`;
  if (doubt < 0.001) return chance > 0.5 ? ">99.9%" : "<0.1%";
  return `${(100 * chance).toFixed(1)}%`;
}
