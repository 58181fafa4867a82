// The dice and the gems of Dwarven Dice.

export const [NUM_DICE, SET_SIZE] = [8, 3];
export const POINTS = { black: 1, blue: 5, red: 10, purple: 15, green: 20 };
export const COLOURS = Object.keys(POINTS);
export const SYMBOLS = {
  beer: { effect: "Reroll the rest", captures: "black" },
  horns: { effect: "Reroll the rest", captures: "black" },
  axe: { effect: "Mine 1 gem", captures: "blue" },
  bomb: { effect: "Mine 3 gems", captures: "red" },
  lantern: { effect: "Mine a gem you pick", captures: "purple" },
  head: { effect: "Challenge a rival", captures: "green" },
};

export const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count);
export const spread = (counts) =>
  Object.keys(counts).flatMap((each) => Array(counts[each]).fill(each));

// Whom a challenge is against and what it would take, or null for any other move.
export function targetOf(table, move) {
  const [verb, place, colour] = move.split(" ");
  if (verb !== "challenge") return null;
  const { to_move: mover, gems } = table.views[0];
  const seat = (mover + Number(place)) % gems.length;
  const count = gems[seat][colour];
  return { move, seat, colour, count, points: count * POINTS[colour] };
}
