// The coach: what an agent would do in the mover's place.

import { request } from "./api.js";
import { el, field, fill, grid, gridRow, select } from "./dom.js";
import { seatName, shortName } from "./names.js";

const NOBODY = "nobody";

export function makeCoach(game, agents, table) {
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
  const menu = select("coach", names, coach, pick, shortName);

  async function ask() {
    const [asked, question] = [position, ++questions];
    if (coach === NOBODY) return note("Choose an agent to see what it would do.");
    if (!asked) return note("Advice comes when there is a move to make.");
    note("Thinking…");
    const path = `tables/${asked.id}/coach?agent=${encodeURIComponent(coach)}`;
    const answer = await request(path).catch((error) => error);
    if (question !== questions) return;
    if (answer instanceof Error) note(answer.message);
    else fill(advice, adviceTable(game, asked, answer));
  }

  function note(text) {
    fill(advice, el("p.note", {}, text));
  }

  // A coach that was chosen for other rules gives way to one that knows these.
  async function markRefusals() {
    const { refusals } = await request("rules", { game: table.game, options: table.options });
    for (const option of menu.options) option.disabled = option.value in refusals;
    if (!(coach in refusals)) return;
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

function adviceTable(game, table, { advice, bid_holds: holds, beliefs }) {
  const hasChances = advice.some((tip) => tip.chance_right !== null);
  const row = (tip) => {
    const bar = el("progress", { value: tip.probability });
    const cells = [el(".share", {}, bar, el("b", {}, percent(tip.probability)))];
    if (hasChances) cells.push(tip.chance_right === null ? "" : percent(tip.chance_right));
    return gridRow("tip", game.moveName(table, tip.move), cells);
  };
  const headings = ["Move", "Plays it", ...(hasChances ? ["Is right"] : [])];
  const whose = table.seat === null ? "the mover's" : "your";
  const odds = `By ${whose} dice alone, the standing bid is ${percent(holds)} likely.`;
  const tips = [grid("tips", headings, advice.map(row)), holds !== null && el("p.note", {}, odds)];
  return beliefs ? [...tips, ...readHands(table, beliefs)] : tips;
}

// What the rivals' bids give away, if they play as the coach does.
function readHands(table, { rivals, bid_holds: holds }) {
  const faces = rivals[0].matching.map((_, index) => `${index + 1}s`);
  const row = ({ seat, matching }) =>
    gridRow("belief", seatName(table, seat), matching.map((mean) => mean.toFixed(1)));
  const note = `If the others bid as the coach does, it is ${percent(holds)}.`;
  const hands = el(".beliefs", {}, grid("tips", ["Likely held, with wilds", ...faces], rivals.map(row)));
  return [el("p.note", {}, note), hands];
}

// Only what is certain reads as 0% or 100%.
function percent(chance) {
  const doubt = Math.min(chance, 1 - chance);
  if (doubt < 1e-12 || doubt >= 0.01) return `${Math.round(100 * chance)}%`;
  if (doubt < 0.001) return chance > 0.5 ? ">99.9%" : "<0.1%";
  return `${(100 * chance).toFixed(1)}%`;
}
