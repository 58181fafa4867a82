// What the picked die can do. Each use has a fixed place, whichever die it is.

import { art, button, confirmation, el, enable, fill, showOnly } from "./dom.js";
import { COLOURS, NUM_DICE, SET_SIZE, SYMBOLS, targetOf, total } from "./dwarven.pieces.js";
import { seatName } from "./names.js";

const CHALLENGE_DICE = 3; // the head, and one for each side

export function makeActions(play) {
  const action = (classes, id, key) => {
    const onclick = (event) => play(event.currentTarget.name);
    return button(`once.${classes}`, { id, ariaKeyShortcuts: key, onclick });
  };
  const spend = action("use", "spend", "s");
  const commit = action("use", "commit", "c");
  const finish = action("use", "finish", "e");
  const question = confirmation(
    "End your turn?",
    "You have not spent or committed any of your dice.",
    { id: "play-on", label: "Use a die" },
    { id: "end-turn", label: "End turn", act: () => play("pass") },
  );
  let isUntouched = false;
  // Roll turns into End turn in the same place, where a second click would throw the turn away.
  finish.onclick = () => (isUntouched ? question.showModal() : play(finish.name));
  const challenge = action("danger", "challenge", null);
  const gems = COLOURS.map((colour) => action("gem", `mine-${colour}`, null));
  const targets = el("select", { id: "target", ariaLabel: "Whom to challenge, and for what" });
  targets.onchange = () => (challenge.name = targets.value);
  const prompt = el("p.prompt", { id: "prompt" });
  const uses = {
    none: prompt,
    simple: el(".row", {}, spend),
    lantern: el(".row", {}, el("small", {}, "Spend to mine"), gems),
    head: el(".row", {}, targets, challenge),
  };

  function draw(table, symbol) {
    const view = table.views[0];
    isUntouched = view.phase === "spend" && !hasJustUsedDie(table);
    const offer = (control, move, ...label) => {
      control.name = move;
      enable(fill(control, label), move in table.legal);
    };
    const options = Object.keys(table.legal).map((move) => targetOf(table, move)).filter(Boolean);
    const hasUse = symbol && view.phase !== "inherit" && (symbol !== "head" || options.length > 0);
    showOnly(hasUse ? (uses[symbol] ?? uses.simple) : prompt, Object.values(uses));
    fill(prompt, promptFor(table, symbol));

    offer(spend, `spend ${symbol}`, symbol && twoLines(`Spend ${symbol}`, SYMBOLS[symbol].effect));
    COLOURS.forEach((colour, at) => offer(gems[at], `spend lantern ${colour}`, art(colour)));
    const option = ({ move, seat, colour, count }) =>
      el("option", { value: move }, `${seatName(table, seat)}: ${count} ${colour}`);
    fill(targets, options.sort((one, other) => other.points - one.points).map(option));
    offer(challenge, targets.value, "Challenge");

    if (view.phase === "inherit" && view.to_move === table.seat) {
      const kept = symbol ? `Start at ${view.offered[symbol]} of ${SET_SIZE}` : "Pick a set";
      offer(commit, `keep ${symbol}`, twoLines("Keep", kept));
      offer(finish, "roll", twoLines("Roll", `${NUM_DICE - total(view.committed)} new dice`));
    } else {
      const ending = view.phase === "challenge" ? ["Give up", "Ends your turn"] : ["End turn"];
      offer(commit, `commit ${symbol}`, twoLines("Commit", symbol && commitEffect(view, symbol)));
      offer(finish, "pass", twoLines(...ending));
    }
  }

  const keys = "Keys: 1 to 8 pick a die; S spends; C commits or keeps; E ends the turn or rolls.";
  const node = el(
    ".actions",
    {},
    el(".stack", {}, Object.values(uses)),
    el(".row", {}, commit, finish),
    el("p.note.keys", {}, keys),
    question,
  );
  return { node, draw };
}

function hasJustUsedDie(table) {
  return new RegExp(`^player_${table.seat} (spends|commits) `).test(table.last_move[0]);
}

function twoLines(verb, effect) {
  return [el("b", {}, verb), effect && el("small", {}, effect)];
}

function commitEffect(view, symbol) {
  const [count, colour] = [view.committed[symbol] + 1, SYMBOLS[symbol].captures];
  const prize = `${view.table[colour]} ${colour}`;
  return count === SET_SIZE ? `Take ${prize} now` : `${count} of ${SET_SIZE}, for ${prize}`;
}

function promptFor(table, symbol) {
  const view = table.views[0];
  if (!Object.keys(table.legal).length) return "";
  if (view.phase === "inherit") {
    return "Keep a set to add to it. Roll starts your turn with all the dice not kept.";
  }
  if (view.phase === "challenge") return "No head yet. Pick a beer or horns to reroll the rest.";
  if (!symbol) return "Pick a die, then spend it or commit it. Three of a kind capture gems.";
  const missing = CHALLENGE_DICE - total(view.dice);
  if (missing <= 0) return "No rival has gems to challenge for.";
  return `A challenge needs ${missing === 1 ? "one more die" : "two more dice"}.`;
}
