// What the page calls each seat: "You", or the name of the agent that sits there.

const LETTERS = "ABCDEFGHIJKLMNOP";
const IRREGULAR = { is: "are", has: "have", was: "were" };
const NAME_END = 8; // the letters that a long name keeps at each end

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

let offered = [];

export function knowAgents(agents) {
  offered = agents;
}

// A run or a file goes by the last part of its path, with as many more as tell it from the others.
export function baseName(agent) {
  const partsOf = (path) => path.split(/[\\/]/).filter(Boolean);
  const ending = (path, count) => partsOf(path).slice(-count).join("/");
  const others = offered.filter((other) => other !== agent);
  const isShared = (count) => others.some((other) => ending(other, count) === ending(agent, count));
  const count = partsOf(agent).findIndex((_, at) => !isShared(at + 1)) + 1;
  return count ? ending(agent, count) : agent;
}

// A name that fits in a sentence on a phone. Runs differ at either end, so the middle gives way.
export function shortName(agent) {
  const letters = [...baseName(agent)];
  const excess = letters.length - 2 * NAME_END;
  if (excess > 1) letters.splice(NAME_END, excess, "…");
  return letters.join("");
}

// An agent's entry in a list, with the server's word on how it fits the rules.
export function marked(label, agent, { refusals, warnings }) {
  if (agent in refusals) return `${label} (not with these rules)`;
  return agent in warnings ? `${label} (may be weak)` : label;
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
