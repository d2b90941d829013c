import { start } from "./tandem/tandem.js";

// A tug of war. Seat 0 pulls the rope to the left, and seat 1 to the right.
class Tug {
  rope = Int32Array.of(0);
  save() { return new Uint8Array(this.rope.buffer); }
  load(state) { this.rope = new Int32Array(state.buffer); }
  step({ inputs }) { inputs.forEach((pull, seat) => { this.rope[0] += (pull?.[0] ?? 0) * (2 * seat - 1); }); }
  finished() { this.result = this.rope[0]; }
}

// Joins a match, and returns where the rope ended.
export async function play(rendezvous, code, readPull, draw) {
  const peer = await start({ rendezvous }), game = new Tug();
  try {
    await peer.call("join", { game: "tug/1", code });
    while (game.result === undefined) {
      await peer.nextFrame();
      const tick = peer.advance(game, [Uint8Array.of(readPull())]);
      if (tick.status === "ended") break;
      draw(game.rope[0]);
    }
    return game.result;
  } finally {
    await peer.close();
  }
}
