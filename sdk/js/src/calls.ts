import { fromByteArray } from "base64-js";
import type { CorePeer } from "./core.js";
import { TandemError } from "./error.js";

interface Answer {
  id: number | null;
  result?: unknown;
  error?: { message: string; data: { reason: string } };
}

/** Takes a call's outcome. It runs inside the core, so it must neither throw nor call that. */
export type Settle = (error: TandemError | undefined, result?: unknown) => void;

function encode(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new TandemError("invalid_params", `"${key}" is ${value}`);
  return this[key] instanceof Uint8Array ? fromByteArray(this[key]) : value;
}

/** Speaks JSON-RPC to one peer in the core. */
export class Calls {
  readonly #core: CorePeer;
  readonly #pending = new Map<number, Settle>();
  #id = 0;
  #ended: TandemError | undefined;

  constructor(core: CorePeer) {
    this.#core = core;
    core.listen(line => { this.#take(JSON.parse(line) as Answer); });
  }

  /** The peer in the core, unless it is gone. */
  get core(): CorePeer {
    if (this.#ended) throw this.#ended;
    return this.#core;
  }

  /** Returns the call's id. Unless the method waits for the network, it has been settled by then. */
  begin(method: string, params: object, settle: Settle): number {
    const core = this.core, id = ++this.#id;
    const line = JSON.stringify({ jsonrpc: "2.0", id, method, params }, encode);
    this.#pending.set(id, settle);
    core.send(line);
    return id;
  }

  /** Is for a method that never waits. */
  now(method: string, params: object): unknown {
    let outcome: Parameters<Settle> = [undefined];
    this.begin(method, params, (...settled) => { outcome = settled; });
    if (outcome[0]) throw outcome[0];
    return outcome[1];
  }

  /** Refuses all later calls. */
  refuse(why: string): void {
    this.#ended ??= new TandemError("no_sidecar", why);
  }

  /** Also fails those that are under way. */
  end(why: string): void {
    this.refuse(why);
    for (const settle of this.#pending.values()) settle(this.#ended);
    this.#pending.clear();
  }

  #take({ id, result, error }: Answer): void {
    id ??= this.#id; // a line that could not be read is answered at once
    const settle = this.#pending.get(id);
    this.#pending.delete(id);
    settle?.(error && new TandemError(error.data.reason, error.message), result);
  }
}
