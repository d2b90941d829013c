import { toByteArray } from "base64-js";
import { buf as crc32 } from "crc-32";
import { TandemError } from "./error.js";
import type { Game, Step, Tick } from "./types.js";

type Request = Tick["requests"][number];

/** Carries out the requests of one room's ticks on a game, and keeps its saved states. */
export class Rollback {
  readonly #saved = new Map<number, Uint8Array>();
  // The next advance must bring these.
  #checksums: { frame: number; checksum: string }[] = [];
  #states: { frame: number; state: Uint8Array }[] = [];
  #interrupted = false;

  /** Asks for the next tick, and carries that out. */
  advance(ask: (params: object) => Tick, game: Game | undefined, inputs: Uint8Array[]): Tick {
    if (this.#interrupted) throw new TandemError("interrupted", "an exception cut the last advance short; leave the room");
    const tick = ask({ inputs, checksums: this.#checksums, states: this.#states.length > 0 ? this.#states : undefined });
    this.#checksums = [];
    this.#states = [];
    if (!game) return tick;

    this.#interrupted = true;
    if (tick.setup) game.setup?.(BigInt(`0x${tick.setup.seed}`), toByteArray(tick.setup.settings ?? ""));
    for (const request of tick.requests) this.#carryOut(game, request);
    this.#interrupted = false;
    for (const frame of this.#saved.keys()) {
      if (frame < tick.keep_from) this.#saved.delete(frame);
    }
    for (const event of tick.events) {
      if (event.type === "finished") {
        this.#saved.clear();
        game.finished(event.frame ?? 0);
      }
    }
    return tick;
  }

  #carryOut(game: Game, request: Request): void {
    const { frame } = request;
    switch (request.do) {
      case "save": {
        const state = game.save();
        const sum = game.checksum ? BigInt.asUintN(64, BigInt(game.checksum(state))) : crc32(state) >>> 0;
        this.#checksums.push({ frame, checksum: sum.toString(16) });
        if (!request.checksum_only) this.#saved.set(frame, state.slice());
        break;
      }
      case "load":
        if (typeof request.state === "string") {
          this.#saved.clear();
          this.#saved.set(frame, toByteArray(request.state));
        }
        game.load(this.#state(frame).slice());
        break;
      case "share":
        this.#states.push({ frame, state: this.#state(frame) });
        break;
      case "step":
        game.step(stepOf(request));
    }
  }

  #state(frame: number): Uint8Array {
    const state = this.#saved.get(frame);
    if (!state) throw new TandemError("out_of_order", `state ${frame} was never saved; give the game to every advance`);
    return state;
  }
}

function stepOf(request: Request): Step {
  return {
    frame: request.frame,
    inputs: (request.inputs ?? []).map(input => (input === null ? null : toByteArray(input))),
    replay: request.replay ?? false,
    catchUp: request.catch_up ?? false,
    predicted: request.predicted ?? [],
    changes: request.changes ?? [],
    commands: (request.commands ?? []).map(({ seat, data }) => ({ seat, data: toByteArray(data ?? "") })),
  };
}
