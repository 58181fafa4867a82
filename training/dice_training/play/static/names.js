// What the page calls each seat: "You", or the name of the agent that sits there.

const LETTERS = "ABCDEFGHIJKLMNOP";
const IRREGULAR = { is: "are", has: "have", was: "were" };

export function seatName(table, seat) {
  return nameParts(table, seat).join(" ");
}

// The name, and a letter if several seats have it. A number would be misread beside the dice.
export function nameParts(table, seat) {
  if (seat === table.seat) return ["You"];
  const names = table.players.map(shortName);
  const alike = [...names.keys()].filter((other) => names[other] === names[seat]);
  return alike.length > 1 ? [names[seat], LETTERS[alike.indexOf(seat)]] : [names[seat]];
}

// A run or a file goes by the last part of its path.
export function shortName(agent) {
  return agent.split(/[\\/]/).findLast(Boolean) ?? agent;
}

// "You win", but "expert wins".
export function does(table, seat, verb) {
  return `${seatName(table, seat)} ${seat === table.seat ? secondPerson(verb) : verb}`;
}

// A game's own words say "player_0 rolls". This makes that "You roll" or "expert rolls".
export function withNames(table, line) {
  const you = `player_${table.seat}`;
  const yourClause = new RegExp(`(?<=^|[,.;] |\\()${you}(?: \\(you\\))? (\\w+)([^.;]*)`, "g");
  const agree = (_, verb, rest) => {
    const more = rest.replace(/(?<= and )[a-z]+s\b/g, secondPerson);
    return `${you} ${secondPerson(verb)}${more}`;
  };
  const name = (text, digits, possessive = "", at, whole) => {
    const seat = Number(digits);
    if (seat >= table.players.length) return text;
    if (seat !== table.seat) return seatName(table, seat) + possessive;
    const opensSentence = /(^|\. )$/.test(whole.slice(0, at));
    return (opensSentence ? "You" : "you") + (possessive && "r");
  };
  return line.replace(yourClause, agree).replace(/\bplayer_(\d+)('s)?/g, name);
}

function secondPerson(verb) {
  return IRREGULAR[verb] ?? verb.replace(/(?<=ss|sh|ch|x|o)es$|(?<!s)s$/, "");
}
