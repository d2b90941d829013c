// Orders go one at a time, so that none overtakes another.
import { $ } from "./parts.js";

const maxWaiting = 16;
const waiting = [];
let busy = false, fading;

export function notice(text, lasting = false) {
  clearTimeout(fading);
  $("notice").textContent = text;
  if (!lasting) fading = setTimeout(notice, 4000, "", true);
}

// An order replaces the last one that waits, if both have the same key.
export async function send(order, key) {
  if (key && waiting.at(-1)?.key === key) waiting.pop();
  if (waiting.push({ order, key }) > maxWaiting) waiting.shift();
  if (busy) return;
  for (busy = true; waiting.length > 0;) {
    try {
      const answer = await fetch("order", { method: "POST", body: JSON.stringify(waiting.shift().order) });
      const refusal = await answer.text();
      if (refusal) notice(refusal[0].toUpperCase() + refusal.slice(1));
    } catch {
      waiting.length = 0; // the stream tells of a peer that has gone
    }
  }
  busy = false;
}
