// Orders go one at a time, so that none overtakes another.
import { flash } from "./notice.js";

const maxWaiting = 16;
const [page] = crypto.getRandomValues(new Uint32Array(1));
const waiting = [];
let busy = false, deliver;

// deliverBy names the way to the peer: a function from an order's JSON to its refusal, which is empty for none.
export function deliverBy(way) { deliver = way; }

// An order replaces the last one that waits, if both have the same key.
export async function send(order, key) {
  if (key && waiting.at(-1)?.key === key) waiting.pop();
  if (waiting.push({ order, key }) > maxWaiting) waiting.shift();
  if (busy) return;
  for (busy = true; waiting.length > 0;) {
    try {
      const refusal = await deliver(JSON.stringify({ ...waiting.shift().order, page }));
      if (refusal) flash(refusal[0].toUpperCase() + refusal.slice(1));
    } catch {
      waiting.length = 0; // a peer that has gone has its own notice
    }
  }
  busy = false;
}
