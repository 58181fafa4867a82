// Choosing the game, its options, and who sits where.

import { art, el, field, fill, request, select, showProblem } from "./dom.js";

const HUMAN = "human";

let choice = null;

export function showLobby(setup) {
  const pickGame = (name) => {
    choice = { game: name, options: { ...setup.games[name].defaults }, players: [HUMAN] };
  };
  if (!choice) pickGame(Object.keys(setup.games)[0]);
  const game = setup.games[choice.game];
  const rival = game.agents.includes("pretrained") ? "pretrained" : game.agents.at(-1);
  const players = Array.from({ length: choice.options.num_players }, (_, seat) => choice.players[seat] ?? rival);
  const change = (edit) => (value) => {
    const focused = document.activeElement?.id;
    edit(value);
    showProblem(null);
    showLobby(setup);
    document.getElementById(focused)?.focus();
  };

  const gameButton = ([name, { title, emblem, blurb }]) =>
    el(
      "button.game",
      { id: `game-${name}`, type: "button", ariaPressed: name === choice.game, onclick: change(() => pickGame(name)) },
      el(".dice", {}, emblem.map((each) => art(each))),
      el("strong", {}, title),
      el("span", {}, blurb),
    );
  const optionField = ([key, menu]) => {
    const current = choice.options[key];
    const values = menu.includes(current) ? menu : [current, ...menu];
    return field(game.labels[key], select(key, values, current, change((value) => (choice.options[key] = value)), wording));
  };
  const seatField = (player, seat) => {
    const sit = (name) => {
      choice.players = players.map((other) => (name === HUMAN && other === HUMAN ? player : other));
      choice.players[seat] = name;
      Object.assign(choice.options, setup.agent_options[name]);
    };
    const label = (name) => (name === HUMAN ? "You" : name);
    return field(`player_${seat}`, select(`seat-${seat}`, [HUMAN, ...game.agents], player, change(sit), label));
  };
  const start = async (event) => {
    event.preventDefault();
    const button = document.getElementById("start");
    button.disabled = true;
    try {
      location.hash = (await request("tables", { ...choice, players })).id;
    } catch (error) {
      showProblem(error.message);
      button.disabled = false;
    }
  };

  document.getElementById("title").textContent = "dice-envs";
  fill(document.getElementById("tools"));
  fill(
    document.getElementById("page"),
    el(
      "form.lobby",
      { onsubmit: start },
      el(".games", {}, Object.entries(setup.games).map(gameButton)),
      el("section.card", {}, el("h2", {}, "Options"), el(".fields", {}, Object.entries(game.menus).map(optionField))),
      el(
        "section.card",
        {},
        el("h2", {}, "Seats"),
        el(".fields", {}, players.map(seatField)),
        el("p.note", {}, "Give every seat to an agent to watch them play."),
      ),
      el("button.primary", { id: "start" }, players.includes(HUMAN) ? "Play" : "Watch"),
    ),
  );
}

function wording(value) {
  return typeof value === "boolean" ? (value ? "yes" : "no") : String(value).replaceAll("_", " ");
}
