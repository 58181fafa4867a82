// Choosing the game, its options, and who sits where.

import { request } from "./api.js";
import { art, button, el, enable, field, fill, paragraphs } from "./dom.js";
import { problemBox, select, showPage } from "./dom.js";
import { shortName } from "./names.js";
import { resumeLinks } from "./resume.js";
import { HUMAN, resized, seated, seatField } from "./seating.js";

const STORE_KEY = "lobby";

export function showLobby(setup, notice) {
  // The game, and each game's options and seats, outlast a reload and a visit to a table.
  let { chosenGame, choices = {} } = JSON.parse(sessionStorage.getItem(STORE_KEY) ?? "{}");
  const [unfinished, optionFields, seatFields] = [el(".unfinished"), el(".fields"), el(".fields")];
  const [rules, standIn, problem] = [el(".rules", { id: "rules" }), el("p.note"), problemBox()];
  const caution = el("p.note.bad", { id: "caution" });
  const start = button("primary.once", { id: "start", onclick: openTable });
  const reset = button("", { id: "reset", onclick: () => setOptions(game.defaults) }, "Reset");
  const gameButtons = Object.entries(setup.games).map(([name, { title, emblem, blurb }]) =>
    button(
      "game",
      { id: `game-${name}`, name, onclick: () => pickGame(name) },
      el(".dice", {}, emblem.map((each) => art(each))),
      el("strong", {}, title),
      el("span.note", {}, blurb),
    ),
  );
  let game, choice, seats;
  let verdict, checking; // the server's word on the chosen options, and the wait for it

  function pickGame(name) {
    [chosenGame, game] = [name, setup.games[name]];
    choice = choices[name] ??= { options: {}, seats: [HUMAN] };
    // The server may have restarted with other agents since these were chosen.
    const offered = [HUMAN, ...game.agents];
    choice.seats = choice.seats.map((each) => (offered.includes(each) ? each : null));
    for (const each of gameButtons) each.ariaPressed = each.name === name;
    const rival = game.agents.includes("pretrained") ? "pretrained" : game.agents[0];
    [seats, verdict] = [[], { rules: "", refusals: {}, warnings: {}, rival }];
    setOptions({ ...game.defaults, ...choice.options });
  }

  function setOptions(options, keptAgent) {
    choice.options = options;
    fill(optionFields, Object.keys(game.menus).map(optionField));
    optionsChanged(keptAgent);
  }

  function optionField(key) {
    const [menu, chosen] = [game.menus[key], choice.options[key]];
    const current = menu.find((each) => JSON.stringify(each) === JSON.stringify(chosen)) ?? chosen;
    const hintFor = (value) => game.hints[key][menu.indexOf(value)];
    const hint = el("small.note", {}, hintFor(current));
    const change = (value) => {
      choice.options = { ...choice.options, [key]: value };
      fill(hint, hintFor(value));
      optionsChanged();
    };
    const values = menu.includes(current) ? menu : [current, ...menu];
    return field(game.labels[key], select(key, values, current, change, wording), hint);
  }

  function optionsChanged(keptAgent) {
    choice.seats = resized(choice.seats, choice.options.num_players, keptAgent);
    if (seats.length !== choice.seats.length) {
      seats = choice.seats.map((_, seat) => seatField(game, seat, seatActions(seat)));
      fill(seatFields, seats.map((each) => each.node));
    }
    fill(problem);
    draw();
    checkOptions();
  }

  function seatActions(seat) {
    return {
      sit(name) {
        choice.seats = seated(choice.seats, seat, name);
        fill(problem);
        draw();
      },
      hasOwnRules: (name) => name in setup.agent_options,
      adoptRules(name) {
        const needed = ([key]) => !game.neutral_options.includes(key);
        const own = Object.fromEntries(Object.entries(setup.agent_options[name]).filter(needed));
        setOptions({ ...choice.options, ...own }, name);
      },
    };
  }

  function checkOptions() {
    lobby.ariaBusy = true;
    const asking = request("rules", { game: chosenGame, options: choice.options });
    const check = asking.catch((error) => error).then((answer) => {
      if (check !== checking) return;
      if (answer instanceof Error) fill(problem, inLobbyWords(game, answer.message));
      else verdict = answer;
      lobby.ariaBusy = false;
      draw();
    });
    checking = check;
  }

  const players = () => choice.seats.map((name) => name ?? verdict.rival);

  function draw() {
    sessionStorage.setItem(STORE_KEY, JSON.stringify({ chosenGame, choices }));
    players().forEach((name, seat) => seats[seat].draw(name, verdict));
    const unable = Object.keys(verdict.refusals).map(shortName);
    fill(standIn, unable.length > 0 && `Cannot play these rules: ${unable.join(", ")}.`);
    const weak = [...new Set(players())].filter((name) => name in verdict.warnings).map(shortName);
    caution.hidden = weak.length === 0;
    fill(caution, `${new Intl.ListFormat("en").format(weak)} may be weak under these rules.`);
    if (verdict.rules) fill(rules, paragraphs(verdict.rules));
    enable(reset, JSON.stringify(choice.options) !== JSON.stringify(game.defaults));
    start.textContent = choice.seats.includes(HUMAN) ? "Play" : "Watch";
  }

  async function openTable() {
    enable(start, false);
    try {
      while (lobby.ariaBusy === "true") await checking;
      const seat = players().findIndex((name) => name in verdict.refusals);
      if (seat >= 0) throw new Error(refusal(seat, players()[seat], verdict.rival));
      const table = { game: chosenGame, options: choice.options, players: players() };
      location.hash = (await request("tables", table)).id;
    } catch (error) {
      fill(problem, inLobbyWords(game, error.message));
      enable(start, true);
    }
  }

  const card = (heading, ...content) => el("section.card", {}, heading, content);
  const lobby = el(
    ".lobby",
    {},
    el("h1", {}, "dice-envs"),
    unfinished,
    el(".games", {}, gameButtons),
    el("details.card", {}, el("summary", {}, "How to play"), rules),
    card(el(".heading", {}, el("h2", {}, "Options"), reset), optionFields, standIn),
    card(
      el("h2", {}, "Seats"),
      seatFields,
      el("p.note", {}, "Give every seat to an agent to watch them play."),
    ),
    el("footer", {}, caution, problem, start),
  );
  showPage("dice-envs", lobby);
  pickGame(chosenGame in setup.games ? chosenGame : Object.keys(setup.games)[0]);
  fill(problem, notice);
  resumeLinks().then((links) => fill(unfinished, links));
}

function refusal(seat, name, rival) {
  const remedy = `Give seat ${seat + 1} to another agent, such as ${rival}, or change the options.`;
  return `${shortName(name)} cannot play these rules. ${remedy}`;
}

// A game refuses options in code, as in raise_rule='face_first'. This gives the menus' own words.
function inLobbyWords(game, message) {
  const reword = (code, key, value) =>
    key in game.labels ? `“${game.labels[key]}: ${wording(value)}”` : code;
  return message.replace(/\b(\w+)='(\w+)'/g, reword);
}

function wording(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (value === null) return "standard";
  if (value.constructor === Object) return `${Object.values(value).reduce((a, b) => a + b)} in all`;
  return String(value).replaceAll("_", " ");
}
