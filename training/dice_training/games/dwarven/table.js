// Dwarven Dice: the gems, and dice that the player picks and then spends or commits.

import { art, button, el, enable, fill, grid, gridRow, showOnly } from "./dom.js";
import { makeActions } from "./dwarven.actions.js";
import { COLOURS, NUM_DICE, POINTS, SYMBOLS, spread, targetOf, total } from "./dwarven.pieces.js";
import { does, seatName, withNames } from "./names.js";
import { seatLabel, seatMood } from "./seats.js";

export const EVENT = "Challenge";
export const waitsToContinue = (table) => {
  const { challenger, defender } = table.views[0].challenge;
  return [challenger, defender].includes(table.seat);
};

// The dice show what was rolled, and the status says who won.
export function brief(table) {
  const told = table.last_move.filter((line) => !/^\S+ rolls | wins?\.$/.test(line));
  if (table.revealed) return [`${terms(table.views[0].challenge)}.`, told.at(-1)];
  if (!told.length) return table.last_move;
  return told.map((line) => line.replace(/ and rolls .*/, " and rerolls."));
}

export function moveName(table, name) {
  if (name === "pass") return table.views[0].phase === "challenge" ? "give up" : "end turn";
  const target = targetOf(table, name);
  return target ? `challenge ${seatName(table, target.seat)} for ${target.colour}` : name;
}

export function key() {
  const named = (name) => el(".dice", {}, art(name), name);
  const row = ([symbol, { effect, captures }]) =>
    gridRow("", named(symbol), [effect, named(captures), POINTS[captures]]);
  const headings = ["Die", "Spend one to", "Three take", "Pts"];
  const goal = el("b", {}, "Have the most points when the bag is empty.");
  const way = " Mine gems onto the table. Commit three of a die to take all of its colour.";
  return [el("p.goal", {}, goal, way), grid("key", headings, Object.entries(SYMBOLS).map(row))];
}

export function mount(table, play) {
  let [current, picked] = [table, null]; // `picked` is a die's place in the tray
  const seats = el(`.card.gems.${table.players.length > 4 ? "crowded" : ""}`);
  const [tray, event] = [makeTray(pick), el(".duel")];
  const actions = makeActions(play);

  function pick(place) {
    picked = place;
    const symbol = tray.draw(current, picked);
    actions.draw(current, symbol);
  }

  function draw(latest, revealing) {
    current = latest;
    fill(seats, gemTable(current));
    fill(event, revealing && duel(current));
    event.id = revealing ? "event" : "";
    showOnly(revealing ? event : tray.node, [event, tray.node]);
    pick(null);
  }

  return { seats, stage: el(".card.stack", {}, tray.node, event), controls: actions.node, draw };
}

function gemTable(table) {
  const view = table.views[0];
  const cells = (counts) =>
    COLOURS.map((colour) =>
      el(`.count.${counts[colour] ? "" : "none"}`, {}, art(colour), String(counts[colour])),
    );
  const player = (held, seat) => {
    const score = el("b", {}, String(view.points[seat]));
    return gridRow(seatMood(table, seat), seatLabel(table, seat), [...cells(held), score]);
  };
  const turn = Math.min(view.turn + 1, table.options.max_turns);
  const worth = (colour) => el("small.count", {}, `${POINTS[colour]} pt`);
  return grid(
    "",
    [el("span", { id: "turn" }, `Turn ${turn}`), ...COLOURS.map(worth), "Score"],
    [
      gridRow("pile", `Bag (${total(view.bag)})`, [...cells(view.bag), ""]),
      gridRow("pile.mined", "Table", [...cells(view.table), ""]),
      view.gems.map(player),
    ],
  );
}

function terms({ challenger, defender, colour }) {
  return `player_${challenger} challenges player_${defender} for ${colour}`;
}

function duel(table) {
  const challenge = table.views[0].challenge;
  const { challenger, defender, colour, gems_won: won } = challenge;
  const roll = (seat, counts, none) => {
    const dice = spread(counts).map((symbol) => art(symbol, symbol !== "head"));
    return el("div", {}, seatLabel(table, seat), el(".dice", {}, dice.length ? dice : none));
  };
  const [winner, loser] = won ? [challenger, defender] : [defender, challenger];
  const mood = { [winner]: "good", [loser]: "bad" }[table.seat] ?? "";
  const outcome = won
    ? `${does(table, challenger, "takes")} ${won} ${colour}, for ${won * POINTS[colour]} points.`
    : `${does(table, defender, "keeps")} the ${colour}.`;
  return [
    el(
      ".row",
      {},
      roll(challenger, challenge.attack, "no dice left"),
      roll(defender, challenge.defence, "need not roll"),
    ),
    el(`p.outcome.${mood}`, {}, outcome),
  ];
}

// The dice in play, each a button, and the unfinished sets under them.
function makeTray(pick) {
  const [title, committed] = [el("p.note.name"), el(".dice.committed")];
  const places = Array.from({ length: NUM_DICE }, (_, place) =>
    button("die", { ariaKeyShortcuts: String(place + 1), onclick: () => pick(place) }),
  );

  // Returns the symbol that is picked.
  function draw(table, picked) {
    const view = table.views[0];
    const dice = spread(view.phase === "inherit" ? view.offered : view.dice);
    places.forEach((place, index) => {
      const symbol = dice[index] ?? "";
      const uses = (move) => move.split(" ")[1] === symbol;
      Object.assign(place, { name: symbol, title: symbol, ariaLabel: symbol || "no die" });
      place.ariaPressed = index === picked;
      enable(fill(place, symbol && art(symbol)), Object.keys(table.legal).some(uses));
    });
    const sets = spread(view.committed).map((symbol) => art(symbol));
    fill(title, trayTitle(table, view));
    fill(committed, sets.length > 0 && ["Committed:", sets]);
    return dice[picked];
  }

  return { node: el(".tray", {}, title, el(".dice", {}, places), committed), draw };
}

function trayTitle(table, view) {
  if (view.to_move === null) return "The last dice";
  if (view.phase === "challenge") return withNames(table, terms(view.challenge));
  const isMine = view.to_move === table.seat;
  const mover = seatName(table, view.to_move);
  if (view.phase === "inherit") return `Unfinished sets, passed to ${isMine ? "you" : mover}`;
  return isMine ? "Your dice" : `${mover}'s dice`;
}
