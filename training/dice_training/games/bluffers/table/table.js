// Bluffer's Dice: the hands, the bids and the showdown.

import { makeBidding } from "./bluffers.bidding.js";
import { art, el, fill } from "./dom.js";
import { does, seatName } from "./names.js";
import { seatCard, seatMood } from "./seats.js";

const EARLIER_BIDS = 6;
const HANDS = / \(.*\)/; // in the words for a call
const SHOWN_ELSEWHERE = / wins?\.$| opens a palifico round/;

export const EVENT = "Showdown";
export const waitsToContinue = (table) => table.views[0].last_showdown.dice[table.seat].length > 0;
export const isOut = (table) => table.views[0].dice_counts[table.seat] === 0;
export const reword = (line) => line.replace(/\b(\d+)x(\d+)\b/g, "$1\u00a0×\u00a0$2");
export const moveName = (table, name) => reword(name);
// The seats show the hands that a call reveals, the status says who won, and the centre tells of
// a palifico round.
export const brief = (table) =>
  table.last_move.filter((line) => !SHOWN_ELSEWHERE.test(line)).map((line) => line.replace(HANDS, ""));

const asBid = ([seat, quantity, face]) => ({ seat, quantity, face });
const hasWilds = (table, round) => table.options.aces !== "plain" && !round.palifico;

export function mount(table, play) {
  const others = [...table.players.keys()].filter((seat) => seat !== table.seat);
  const fitAtFullSize = matchMedia("(max-width: 860px)").matches ? 3 : 4;
  const seats = el(`.seats.hands.${others.length > fitAtFullSize ? "crowded" : ""}`);
  const [centre, own] = [el(".card.centre"), el(".hands")];
  const bidding = makeBidding(table.options, play);

  function draw(current, revealing) {
    const card = (seat) => (revealing ? shownHand : hand)(current, seat);
    fill(seats, others.map(card));
    fill(own, current.seat !== null && card(current.seat));
    fill(centre, revealing ? showdown(current) : bids(current));
    centre.id = revealing ? "event" : "";
    bidding.draw(current);
  }

  return { seats, stage: [centre, table.seat !== null && own], controls: bidding.node, draw };
}

function hand(table, seat) {
  const count = table.views[0].dice_counts[seat];
  const dice = table.views.find((view) => view.seat === seat)?.dice ?? Array(count).fill("hidden");
  return handCard(table, seat, seatMood(table, seat), dice.map((die) => art(die)));
}

function shownHand(table, seat) {
  const shown = table.views[0].last_showdown;
  const { bid, dice, losers } = shown;
  const counts = (face) => face === asBid(bid).face || (face === 1 && hasWilds(table, shown));
  const mood = losers.includes(seat) ? "lost" : table.views[0].winners.includes(seat) ? "lit" : "";
  return handCard(table, seat, mood, dice[seat].map((face) => art(face, !counts(face))));
}

function handCard(table, seat, mood, dice) {
  const content = el(".dice", {}, art("cup", !dice.length), dice.length ? dice : "out");
  return seatCard(table, seat, mood, content);
}

function bids(table) {
  const view = table.views[0];
  const [standing, ...earlier] = view.bids.map(asBid).reverse();
  const inPlay = view.dice_counts.reduce((sum, count) => sum + count);
  const chip = ({ seat, quantity, face }) =>
    el("span.chip", {}, `${seatName(table, seat)}: ${quantity} ×`, art(face));
  const wilds = hasWilds(table, view) ? ", and ones are wild" : "";
  const note = view.palifico
    ? palificoNote(table, inPlay)
    : el("p.note", {}, `${inPlay} dice are in play${wilds}.`);
  return [
    standing ? bigBid(table, standing) : el("p.bid", {}, el("small", {}, "No bid yet")),
    el(".chips", {}, earlier.slice(0, EARLIER_BIDS).map(chip)),
    note,
  ];
}

function palificoNote(table, inPlay) {
  const { bids: [opening], to_move: mover } = table.views[0];
  const opener = opening ? asBid(opening).seat : mover;
  const cause = `Palifico! ${does(table, opener, "is")} down to one die.`;
  const lock = opening ? "The face is locked" : "The first bid locks the face";
  const effect = `${lock}, except for players with one die. ${inPlay} dice, and ones are not wild.`;
  return el("p.note", { id: "palifico" }, el("b", {}, cause), ` ${effect}`);
}

function bigBid(table, { seat, quantity, face }) {
  const bidder = el("small.name", {}, `${seatName(table, seat)} bid`);
  return el("p.bid", {}, bidder, `${quantity}\u00a0×`, art(face));
}

function showdown(table) {
  const shown = table.views[0].last_showdown;
  const { caller, matching, losers } = shown;
  const bid = asBid(shown.bid);
  const holds = matching >= bid.quantity ? "holds" : "fails";
  const exact = matching === bid.quantity ? "is spot on" : "is not spot on";
  const atStake = shown.spot_on ? [caller] : [caller, bid.seat];
  const mood = losers.includes(table.seat) ? "bad" : atStake.includes(table.seat) ? "good" : "";
  return [
    bigBid(table, bid),
    el("p", {}, `With ${matching} matching, the bid ${shown.spot_on ? exact : holds}.`),
    el(`p.outcome.${mood}`, {}, outcome(table, shown)),
  ];
}

function outcome(table, { caller, losers, regained }) {
  if (regained) return `${does(table, caller, "gets")} a die back.`;
  if (losers.length === 0) return `${does(table, caller, "is")} right, with a full hand.`;
  if (losers.length > 1) return `${does(table, caller, "is")} right: all others lose a die.`;
  return table.views[0].dice_counts[losers[0]]
    ? `${does(table, losers[0], "loses")} a die.`
    : `${does(table, losers[0], "is")} out, with no dice left.`;
}
