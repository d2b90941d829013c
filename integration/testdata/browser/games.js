// Games that run in the page by themselves.
import { buttonPressed, buttonSet, buttonUpdate, fromBase64 } from "./tandem/tandem.js";

// The state is the frame, a hash of every input, and for each of two seats a button and its presses.
export class Tally {
  state = new Uint32Array(6);
  hashes = new Map();
  loads = 0;
  save() { return new Uint8Array(this.state.buffer); }
  load(state) { this.state = new Uint32Array(state.buffer); this.loads++; }
  finished() { this.state.fill(0); }
  step({ frame, inputs }) {
    const s = this.state;
    s[0]++;
    inputs.forEach((input, seat) => {
      s[1] = Math.imul(s[1], 31) + (input?.[0] ?? 7) + (frame === this.slip ? 1 : 0);
      s[2 + seat] = buttonUpdate(s[2 + seat], input, 0);
      s[4 + seat] += buttonPressed(s[2 + seat]);
    });
    this.hashes.set(frame, s[1]);
  }
}

// Plays until the room is left. It presses its button in every tenth frame.
export function play(peer) {
  const match = { game: new Tally(), events: [], turns: 0, tick: { confirmed: 0 } };
  match.done = (async () => {
    for (let button = 0; !match.stop;) {
      button = buttonSet(button, match.turns++ % 10 < 5);
      match.tick = peer.advance(match.game, [Uint8Array.of(button)]);
      match.events.push(...match.tick.events);
      await peer.nextFrame();
    }
  })();
  return match;
}

// Sends a message that makes a packet of 1,100 bytes in each tick for so long, and returns the round trips of those that come back.
export async function ping(peer, ms) {
  const trips = [], data = new Uint8Array(1060), began = performance.now();
  let sent = 0;
  while (performance.now() < began + ms + 1000) {
    const tick = peer.advance();
    for (const message of tick.world?.messages ?? []) trips.push(performance.now() - new DataView(fromBase64(message.data).buffer).getFloat64(0));
    for (let i = 0; i < tick.ticks && performance.now() < began + ms; i++, sent++) {
      crypto.getRandomValues(data);
      new DataView(data.buffer).setFloat64(0, performance.now());
      await peer.call("send", { data, channel: "unreliable" });
    }
    await peer.call("flush");
    await peer.wait();
  }
  return { sent, trips };
}

export async function echo(peer) {
  for (;;) {
    for (const { data } of peer.advance().world?.messages ?? []) await peer.call("send", { data, channel: "unreliable" });
    await peer.call("flush");
    await peer.wait();
  }
}
