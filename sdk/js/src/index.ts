import { fromByteArray, toByteArray } from "base64-js";
import { loadCore } from "./core.js";
import type { Progress } from "./download.js";
import { TandemError } from "./error.js";
import { Peer } from "./peer.js";

export { buttonHeld, buttonPressed, buttonSet, buttonUpdate } from "./button.js";
export type { Methods } from "./methods.js";
export type { Game, Method, Params, Result, Step, Tick } from "./types.js";
export { TandemError, type Peer, type Progress };

/** Decodes the bytes in a call's result. */
export const fromBase64: (text: string) => Uint8Array = toByteArray;

/** Is its inverse. */
export const toBase64: (bytes: Uint8Array) => string = fromByteArray;

/** A peer's own settings. */
export interface Options {
  /** The node, as HOST:PORT or HOST:PORT/ID, or several of one cluster parted by commas. An invitation may name it instead. */
  rendezvous?: string;
  /** The access key or the token that the node asks for. It goes only to a node whose ID is given. */
  credential?: string;
  /** Sends everything through the node, so that no other player learns this machine's address. */
  relayOnly?: boolean;
  /** Names the key that the tab keeps across a reload. By default a page's peers are numbered as they start. */
  identity?: string;
  /** Makes what this peer sends suffer a bad link. */
  emulate?: { rttMs?: number; jitterMs?: number; loss?: number };
  /** The least that is logged. The default is warn. */
  logLevel?: "debug" | "info" | "warn" | "error";
  /** Takes each line of the log, in place of the console. */
  log?: (line: string) => void;
  /** Follows the download, which only a page's first peer needs. */
  onProgress?: Progress;
  /** Where tandem.wasm is, if not beside this script. */
  wasm?: URL | string;
}

let started = 0;

/** Loads the core if need be, and returns a peer that is in no room yet. */
export async function start(options: Options = {}): Promise<Peer> {
  const { wasm = new URL("./tandem.wasm", import.meta.url), onProgress, log = console.log, identity, ...rest } = options;
  const core = await loadCore(wasm, onProgress);
  // The page's own code must not run inside the core.
  const peer = core.open(JSON.stringify({ identity: identity ?? String(started), ...rest }), line => { queueMicrotask(() => { log(line); }); });
  if (typeof peer === "string") throw new TandemError("invalid_params", peer);
  if (identity === undefined) started++;
  return new Peer(core, peer);
}
