// Which clicks and keys count. A move changes what lies under the pointer and the focus, so the
// second half of a double press, or a key that is held down, would make a move that nobody chose.

const DOUBLE_KEY_MS = 450;
const DOUBLE_CLICK_MS = 800;
const DOUBLE_PRESS_PIXELS = 24;
const TAKES_KEYS = "input, select:not(#viewer), textarea";
const SCROLLS = ".log, .advice, .rules, .seats-area";

let lastKey = null;
let lastMove = null; // the latest press, if it was on a button of the class "once"

export function watchPresses() {
  addEventListener("keydown", (event) => (lastKey = event), { capture: true });
  addEventListener("keydown", pressShortcut);
  addEventListener("click", filterClick, { capture: true });
}

function filterClick(event) {
  const key = event.detail === 0 ? lastKey : null; // a click that a key made has no click count
  const press = { time: Date.now(), key: key?.key, x: event.clientX, y: event.clientY };
  const target = event.target.closest("button");
  const isOnce = target?.classList.contains("once");
  if (repeatsMove(press, event.detail) || (isOnce && key?.repeat) || target?.ariaDisabled === "true") {
    event.preventDefault();
    event.stopPropagation();
  } else {
    lastMove = isOnce ? press : null;
  }
}

// `clicks` is the system's own count, which follows the user's setting for a double click.
function repeatsMove(press, clicks) {
  if (!lastMove || press.key !== lastMove.key) return false;
  const wait = Math.abs(press.time - lastMove.time);
  if (press.key) return wait < DOUBLE_KEY_MS;
  const isNear = Math.hypot(press.x - lastMove.x, press.y - lastMove.y) < DOUBLE_PRESS_PIXELS;
  return isNear && (wait < DOUBLE_CLICK_MS || clicks === 2);
}

// A game's keys work wherever the focus is, except where they mean something else: under a dialog,
// in a list or a field, and for the arrows that scroll a panel. A replay's list needs only ↑ and ↓.
function pressShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog[open]") || event.target.closest(TAKES_KEYS)) return;
  if (/^Arrow(Up|Down)$/.test(event.key) && event.target.matches(SCROLLS)) return;
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}" i]`);
  if (!target) return;
  event.preventDefault();
  if (!target.closest(".away")) target.click();
}
