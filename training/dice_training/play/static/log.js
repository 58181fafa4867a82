// The log. It follows the newest line, unless the reader has scrolled back.

import { el, fill } from "./dom.js";

export function makeLog(words) {
  const node = el("ol.log", { id: "log", tabIndex: 0, ariaLabel: "Log" });
  let [start, end] = [0, 0]; // the lines that it holds, counted from the game's first
  let following = true;

  const isAtEnd = () => node.scrollHeight - node.scrollTop - node.clientHeight < 8;
  const follow = () => following && (node.scrollTop = node.scrollHeight);
  new ResizeObserver(follow).observe(node); // as when its tab opens

  function draw(table) {
    if (node.clientHeight) following = isAtEnd();
    const newEnd = table.log_start + table.log.length;
    const continues = start <= table.log_start && table.log_start <= end && end <= newEnd;
    if (!continues) {
      fill(node);
      start = end = table.log_start;
    }
    const lines = table.log.slice(end - table.log_start);
    node.append(...lines.map((line) => el("li", {}, words(line))));
    end = newEnd;
    follow();
  }

  return { node, draw };
}
