// The controls for bidding: a face, a quantity, and then Bid, Call or Spot on.

import { art, button, el, enable, fill } from "./dom.js";

const FACE_KEYS = "1234567890-=";

export function makeBidding({ num_sides: sides, spot_on: spotOn }, play) {
  const hasClaims = spotOn !== "off";
  let [legal, offers, quantity, face] = [{}, [], 0, 0];
  const quantities = (of) => offers.filter((offer) => offer[1] === of).map((offer) => offer[0]);

  const faces = Array.from({ length: sides }, (_, index) => {
    const [each, key] = [index + 1, FACE_KEYS[index]];
    const onclick = () => pickFace(each);
    return button("face", { id: `face-${each}`, ariaKeyShortcuts: key, onclick }, art(each));
  });
  const stepper = (id, step, key, sign) => {
    const onclick = () => choose(quantity + step, face);
    return button("square", { id, ariaLabel: id, ariaKeyShortcuts: key, onclick }, sign);
  };
  const fewer = stepper("fewer", -1, "ArrowDown", "−");
  const more = stepper("more", 1, "ArrowUp", "+");
  const bid = button("primary.once", { id: "bid", ariaKeyShortcuts: "b" });
  const callLabel = hasClaims ? "Call" : "Call bluff"; // three buttons must fit a phone
  const call = button("danger.once", { id: "call", ariaKeyShortcuts: "c" }, callLabel);
  const claim = button("once", { id: "spot-on", ariaKeyShortcuts: "s" }, "Spot on");
  claim.onclick = () => play("spot on");
  bid.onclick = () => play(`bid ${quantity}x${face}`);
  call.onclick = () => play("call");

  // The cheapest bid stays the cheapest; a quantity that the player raised is kept.
  function pickFace(picked) {
    const raised = quantity > quantities(face)[0] ? quantity : 0;
    choose(Math.max(raised, quantities(picked)[0]), picked);
  }

  function choose(newQuantity, newFace) {
    [quantity, face] = [newQuantity, newFace];
    faces.forEach((each, index) => {
      each.ariaPressed = index + 1 === face;
      enable(each, quantities(index + 1).length > 0);
    });
    enable(fewer, quantities(face).includes(quantity - 1));
    enable(more, quantities(face).includes(quantity + 1));
    enable(bid, face);
    enable(call, "call" in legal);
    enable(claim, "spot on" in legal);
    fill(bid, face ? [`Bid ${quantity} ×`, art(face)] : "Bid");
  }

  function draw(table) {
    legal = table.legal;
    const names = Object.keys(legal).filter((name) => name.startsWith("bid "));
    offers = names.map((name) => name.match(/\d+/g).map(Number));
    // Perudo's aces have the lowest quantity, but are seldom the lowest raise.
    const halved = table.options.aces === "perudo" && !table.views[0].palifico;
    const height = ([count, of]) => (halved && of === 1 ? 2 * count + 1 : count) + of / 100;
    choose(...(offers.toSorted((a, b) => height(a) - height(b))[0] ?? [0, 0]));
  }

  const beyondNine = [...FACE_KEYS.slice(9, sides)].map((key, index) => `${key} for ${10 + index}`);
  const faceKeys = ["a digit picks the face", ...beyondNine].join(", ");
  const moveKeys = `B bids; C calls${hasClaims ? "; S says spot on" : ""}`;
  const node = el(
    ".bidding",
    {},
    el(".row.faces", {}, faces),
    el(".row", {}, fewer, more, bid, call, hasClaims && claim),
    el("p.note.keys", {}, `Keys: ${faceKeys}; ↑ and ↓ the quantity; ${moveKeys}.`),
  );
  return { node, draw };
}
