// Which clicks and keys count. A move changes what lies under the pointer and the focus, so the
// second half of a double click or a double Enter would make a move that nobody chose.

const DOUBLE_PRESS_MS = 450;
const DOUBLE_PRESS_PIXELS = 24;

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
  if (repeatsMove(press, key?.repeat) || target?.ariaDisabled === "true") {
    event.preventDefault();
    event.stopPropagation();
  } else {
    lastMove = target?.classList.contains("once") ? press : null;
  }
}

function repeatsMove(press, isHeld) {
  if (!lastMove || press.key !== lastMove.key) return false;
  const isNear = Math.hypot(press.x - lastMove.x, press.y - lastMove.y) < DOUBLE_PRESS_PIXELS;
  const isSoon = Math.abs(press.time - lastMove.time) < DOUBLE_PRESS_MS;
  return press.key ? isSoon || isHeld : isSoon && isNear;
}

// A game's keys work wherever the focus is. A list still opens with Space, and then has them all.
function pressShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, dialog *")) return;
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}" i]`);
  if (!target) return;
  event.preventDefault();
  if (!target.closest(".away")) target.click();
}
