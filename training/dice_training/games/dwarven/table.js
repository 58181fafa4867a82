// Dwarven Dice: what lies on the table, and a button for each move.

import { art, el, seatCard, seatName } from "./dom.js";

const POINTS = { black: 1, blue: 5, red: 10, purple: 15, green: 20 };
const CAPTURES = { beer: "black", horns: "black", axe: "blue", lantern: "purple", bomb: "red", head: "green" };
const EFFECTS = { beer: "reroll", horns: "reroll", axe: "1 gem", bomb: "3 gems" };

export const EVENT = "Challenge";
export const waitsToContinue = (table) => {
  const { challenger, defender } = table.views[0].challenge;
  return [challenger, defender].includes(table.seat);
};

const dice = (counts, dim = () => false) =>
  el(".dice", {}, Object.entries(counts).map(([symbol, count]) => Array.from({ length: count }, () => art(symbol, dim(symbol)))));
const gems = (counts) =>
  el(".gems", {}, Object.entries(counts).map(([colour, count]) =>
    el(`span.${count ? "" : "none"}`, { title: `${colour}: ${POINTS[colour]} each` }, art(colour, !count), String(count))));
const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count);
const labelled = (label, content) => el("div", {}, el("p.note", {}, label), content);

export function scene(table, revealing) {
  const view = table.views[0];
  const seats = view.gems.map((held, seat) => {
    const card = seatCard(table, seat, gems(held));
    card.querySelector("h3").append(el("b", {}, `${view.points[seat]} pts`));
    return card;
  });
  const pile = (title, note, counts) => el(".card.seat", {}, el("h3", {}, title, el("small", {}, note)), gems(counts));
  return [
    el(".seats.narrow", {}, seats),
    el(".seats.narrow", {}, pile("Bag", `${total(view.bag)} left, turn ${view.turn + 1}`, view.bag), pile("Table", "to capture", view.table)),
    revealing ? settled(table, view.challenge) : view.to_move !== null && turn(table, view),
  ];
}

function terms(table, { challenger, defender, colour }) {
  const verb = challenger === table.seat ? "challenge" : "challenges";
  return `${seatName(table, challenger)} ${verb} ${seatName(table, defender).replace("You", "you")} for ${colour}`;
}

function turn(table, view) {
  const titles = { inherit: "Passed on, to keep or decline", spend: "Dice" };
  return el(
    ".card.stage.split",
    {},
    labelled(titles[view.phase] ?? terms(table, view.challenge), dice(view.phase === "inherit" ? view.offered : view.dice)),
    total(view.committed) > 0 && labelled("Committed", dice(view.committed)),
  );
}

function settled(table, challenge) {
  const roll = (seat, counts) => total(counts) > 0 && labelled(seatName(table, seat), dice(counts, (symbol) => symbol !== "head"));
  const won = `${challenge.gems_won} ${challenge.colour} ${challenge.gems_won > 1 ? "gems change" : "gem changes"} hands.`;
  return el(
    ".card.stage",
    { id: "event" },
    el("p", {}, `${terms(table, challenge)}.`),
    el(".split", {}, roll(challenge.challenger, challenge.attack), roll(challenge.defender, challenge.defence)),
    el("p.loss", {}, challenge.gems_won ? won : "The challenge fails."),
  );
}

export function controls(table, play) {
  const view = table.views[0];
  const names = Object.keys(table.legal);
  if (!names.length) return el("p.note", {}, "Your moves appear here on your turn.");
  const button = (name, ...content) =>
    el("button.move", { name, ariaLabel: name, title: name, onclick: () => play(name) }, content);
  const group = (title, verb, face) => {
    const buttons = names.filter((name) => name.startsWith(`${verb} `)).map((name) => button(name, face(...name.split(" ").slice(1))));
    return buttons.length > 0 && el(".group", {}, el("span.note", {}, title), el(".row", {}, buttons));
  };
  const rival = (place) => (table.seat + Number(place)) % view.gems.length;
  const [last, key] = "roll" in table.legal ? ["roll", "r"] : ["pass", "p"];
  const ending = button(last, last === "roll" ? "Roll" : view.phase === "challenge" ? "Give up" : "End turn");
  Object.assign(ending, { ariaKeyShortcuts: key }).classList.add(last === "roll" ? "primary" : "danger");
  return el(
    ".groups",
    {},
    group("Keep", "keep", (symbol) => [art(symbol), `× ${view.offered[symbol]}`]),
    group("Spend", "spend", (symbol, colour) => [art(symbol), colour ? art(colour) : EFFECTS[symbol]]),
    group("Commit", "commit", (symbol) => [art(symbol), `${view.committed[symbol] + 1}/3`, art(CAPTURES[symbol])]),
    group("Challenge", "challenge", (place, colour) => [`player_${rival(place)}`, art(colour), `× ${view.gems[rival(place)][colour]}`]),
    el(".group", {}, el("span.note"), el(".row", {}, ending, el("span.note.keys", {}, `Keys: Tab and Enter, or ${key.toUpperCase()}.`))),
  );
}
