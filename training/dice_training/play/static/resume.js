// The games that this browser has left unfinished, so that the lobby can lead back to them.

import { request } from "./api.js";
import { el } from "./dom.js";
import { seatName } from "./names.js";

const STORE_KEY = "unfinished tables";
const MOST = 3;

const stored = () => JSON.parse(localStorage.getItem(STORE_KEY) ?? "[]");
const without = (id) => stored().filter((other) => other !== id);
const store = (ids) => localStorage.setItem(STORE_KEY, JSON.stringify(ids.slice(0, MOST)));

export const remember = (id) => store([id, ...without(id)]);
export const forget = (id) => store(without(id));

export async function resumeLinks() {
  const look = (id) =>
    request(`tables/${id}`).catch((error) => {
      if (error.status === 404) forget(id);
    });
  const tables = await Promise.all(stored().map(look));
  return tables.filter((table) => table && table.views[0].to_move !== null).map(link);
}

function link(table) {
  const players = table.players.map((_, seat) => seatName(table, seat)).join(", ");
  return el(
    "a.card.resume",
    { href: `#${table.id}` },
    el("strong", {}, `Resume ${table.title}`),
    el("span.note.name", {}, `Move ${table.moves_made + 1}: ${players}`),
  );
}
