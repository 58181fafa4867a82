// Bluffer's Dice: what lies on the table, and the controls for bidding.

import { art, el, fill, seatCard, seatName } from "./dom.js";

export const EVENT = "Showdown";
export const waitsToContinue = (table) => table.views[0].last_showdown.dice[table.seat].length > 0;

const asBid = ([seat, quantity, face]) => ({ seat, quantity, face });

export function scene(table, revealing) {
  const view = table.views[0];
  if (revealing) return showdown(table, view.last_showdown);
  const seats = view.dice_counts.map((count, seat) => {
    const dice = table.views.find((seen) => seen.seat === seat)?.dice ?? Array(count).fill("hidden");
    return seatCard(table, seat, el(".dice", {}, art("cup", !count), dice.map((die) => art(die)), !count && "out"));
  });
  const bids = view.bids.map(asBid);
  const standing = bids.at(-1);
  const inPlay = view.dice_counts.reduce((sum, count) => sum + count);
  const earlier = bids.slice(-7, -1).map((bid) => el("span.chip", {}, `${seatName(table, bid.seat)}: ${bid.quantity} ×`, art(bid.face)));
  const wild = table.options.aces === "plain" ? "" : ", and ones are wild";
  return [
    el(".seats", {}, seats),
    el(
      ".card.stage",
      {},
      standing ? bigBid(table, standing) : el("p.bid.empty", {}, "No bid yet"),
      el(".chips", {}, earlier),
      el("p.note", {}, `${inPlay} dice are in play${wild}.`),
    ),
  ];
}

function bigBid(table, bid) {
  return el("p.bid", {}, el("small", {}, `${seatName(table, bid.seat)} bid`), `${bid.quantity} ×`, art(bid.face));
}

function showdown(table, { bid: called, caller, dice, matching, loser }) {
  const bid = asBid(called);
  const counts = (face) => face === bid.face || (face === 1 && table.options.aces !== "plain");
  const seats = dice.map((hand, seat) => {
    const card = seatCard(table, seat, el(".dice", {}, art("cup", true), hand.map((face) => art(face, !counts(face))), !hand.length && "out"));
    card.classList.remove("lit");
    card.classList.toggle("lost", seat === loser);
    return card;
  });
  const verdict = `${seatName(table, caller)} called. With ${matching} matching, the bid ${matching >= bid.quantity ? "holds" : "fails"}.`;
  const loss = `${seatName(table, loser)} ${loser === table.seat ? "lose" : "loses"} a die.`;
  return [
    el(".seats", {}, seats),
    el(".card.stage", { id: "event" }, bigBid(table, bid), el("p", {}, verdict), el("p.loss", {}, loss)),
  ];
}

export function controls(table, play) {
  const bids = Object.keys(table.legal).filter((name) => name !== "call").map((name) => name.match(/\d+/g).map(Number));
  const quantitiesOf = (face) => bids.filter((bid) => bid[1] === face).map((bid) => bid[0]);
  const panel = el(".bidding");
  let [quantity, face] = bids[0] ?? [];

  function choose(newQuantity, newFace) {
    const focused = document.activeElement?.id;
    [quantity, face] = [newQuantity, newFace];
    draw();
    (panel.querySelector(`[id="${focused}"]:enabled`) ?? panel.querySelector("#bid")).focus({ preventScroll: true });
  }

  function draw() {
    const faces = Array.from({ length: table.options.num_sides }, (_, index) => index + 1).map((each) =>
      el(
        "button.face",
        {
          id: `face-${each}`,
          disabled: !quantitiesOf(each).length,
          ariaPressed: each === face,
          ariaKeyShortcuts: String(each),
          // The cheapest bid stays the cheapest; a quantity that the player raised is kept.
          onclick: () => choose(Math.max(quantity > quantitiesOf(face)[0] ? quantity : 0, quantitiesOf(each)[0]), each),
        },
        art(each),
      ),
    );
    const stepper = (id, step, key, sign) =>
      el(
        "button.square",
        {
          id,
          disabled: !quantitiesOf(face).includes(quantity + step),
          ariaLabel: id,
          ariaKeyShortcuts: key,
          onclick: () => choose(quantity + step, face),
        },
        sign,
      );
    const bid = { id: "bid", disabled: !face, ariaKeyShortcuts: "b", onclick: () => play(`bid ${quantity}x${face}`) };
    const call = { id: "call", disabled: !("call" in table.legal), ariaKeyShortcuts: "c", onclick: () => play("call") };
    fill(
      panel,
      el(".row", {}, faces),
      el(
        ".row",
        {},
        stepper("fewer", -1, "ArrowDown", "−"),
        stepper("more", 1, "ArrowUp", "+"),
        el("button.primary", bid, face ? [`Bid ${quantity} ×`, art(face)] : "Bid"),
        el("button.danger", call, "Call bluff"),
      ),
      el("p.note.keys", {}, "Keys: a digit picks the face, ↑ and ↓ the quantity, B bids, C calls."),
    );
  }

  draw();
  return panel;
}
