import { Calls } from "./calls.js";
import type { Core, CorePeer } from "./core.js";
import { TandemError } from "./error.js";
import { frames } from "./frames.js";
import { Rollback } from "./rollback.js";
import type { Game, Method, Params, Result, Tick } from "./types.js";

// When one of these succeeds, the last room is over.
const roomChanges = new Set(["host", "join", "quick_match", "replay", "leave"]);

/** One member of at most one room at a time. `start` makes one. */
export class Peer {
  readonly #core: Core;
  readonly #calls: Calls;
  readonly #crashed = (): void => { this.#calls.end("the core has crashed; its report is in the console"); };
  #room = new Rollback();
  #lookBack = new Rollback();
  #due = 0;
  #closing: Promise<void> | undefined;

  /** @internal */
  constructor(core: Core, peer: CorePeer) {
    this.#core = core;
    this.#calls = new Calls(peer);
    core.life.addEventListener("abort", this.#crashed);
  }

  /** Makes any call of the side-car. Aborting the signal cancels one that waits for the network. */
  async call<M extends Method>(method: M, params?: Params<M>, { signal }: { signal?: AbortSignal } = {}): Promise<Result<M>> {
    if (signal?.aborted) throw new TandemError("cancelled", `the ${method} was cancelled`);
    let id = 0;
    const cancel = (): void => { this.call("cancel", { id }).catch(() => undefined); };
    signal?.addEventListener("abort", cancel);
    try {
      return await new Promise((resolve, reject) => {
        id = this.#calls.begin(method, params ?? {}, (error, result) => {
          if (error) {
            reject(error);
            return;
          }
          if (roomChanges.has(method) || (method === "wake" && (result as Result<"wake">).rejoined)) this.#room = new Rollback();
          if (method === "look_back") this.#lookBack = new Rollback();
          resolve(result as Result<M>);
        });
      });
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** Takes an input for each local seat, and has the game load, step and save. A room without rollback needs no game. */
  advance(game?: Game, inputs: Uint8Array[] = []): Tick {
    const began = performance.now();
    const tick = this.#room.advance(params => this.#calls.now("advance", params) as Tick, game, inputs);
    this.#due = began + tick.next_us / 1000;
    return tick;
  }

  /** Is `advance` for the open look-back, with a game of its own. */
  advanceLookBack(game?: Game): Tick {
    return this.#lookBack.advance(params => this.#calls.now("look_back.advance", params) as Tick, game, []);
  }

  /** Waits until the next `advance` is due, also in a hidden tab. */
  wait(): Promise<void> {
    return new Promise(resolve => {
      if (this.#core.life.aborted) resolve(); // and that advance says why
      else this.#core.after(Math.max(1, this.#due - performance.now()), resolve);
    });
  }

  /** Waits for the next animation frame, or like `wait` while the tab is hidden and gets none. */
  nextFrame(): Promise<void> {
    return document.hidden ? this.wait() : frames.next();
  }

  /** Returns a recording or a desync report, which the peer keeps in memory. A recording is whole once its room is left. */
  readFile(name: string): Uint8Array<ArrayBuffer> {
    const data = this.#calls.core.readFile(name);
    if (typeof data === "string") throw new TandemError("no_file", data);
    return data;
  }

  /** Gives the peer a recording, for `replay`. */
  writeFile(name: string, data: Uint8Array | ArrayBuffer): void {
    const error = this.#calls.core.writeFile(name, new Uint8Array(data));
    if (error) throw new TandemError("failed", error);
  }

  /** Frees a file's memory. */
  removeFile(name: string): void {
    const error = this.#calls.core.removeFile(name);
    if (error) throw new TandemError("no_file", error);
  }

  /** Leaves the room, and drops the peer's files. */
  close(): Promise<void> {
    this.#closing ??= new Promise<void>(resolve => {
      if (this.#core.life.aborted) resolve();
      else this.#calls.core.close(resolve);
      this.#calls.refuse("the peer has been closed");
    }).then(() => {
      this.#calls.end("the peer has been closed");
      this.#core.life.removeEventListener("abort", this.#crashed);
    });
    return this.#closing;
  }
}
