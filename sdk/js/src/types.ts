import type { Methods } from "./methods.js";

type OwnMethod = keyof Methods;
type Named<M extends Method> = M extends `look_back.${infer Own extends OwnMethod}` ? Own : M & OwnMethod;

/** The name of a call. With `look_back.` before it, the call is for the open look-back. */
export type Method = OwnMethod | `look_back.${OwnMethod}`;

type WithBytes<T> = { [K in keyof T]: K extends "data" | "settings" | "state" ? T[K] | Uint8Array : T[K] extends string ? T[K] : WithBytes<T[K]> };

/** A call's parameters. Bytes may be given as they are, or in base64. */
export type Params<M extends Method> = WithBytes<Methods[Named<M>]["params"]>;

/** A call's result. Bytes are in base64. */
export type Result<M extends Method> = Methods[Named<M>]["result"];

/** What `advance` returns: the match's status, its events, and what has happened to the entities. */
export type Tick = Result<"advance">;

/** One frame's inputs. */
export interface Step {
  frame: number;
  /** Has an entry for each seat, which is null if that is empty or absent. */
  inputs: (Uint8Array | null)[];
  /** The frame has been stepped before, with other guesses. */
  replay: boolean;
  /** Nobody is to see or hear the frame. */
  catchUp: boolean;
  /** The seats whose inputs are guesses. */
  predicted: number[];
  /** Who has taken or left a seat in this frame. */
  changes: NonNullable<Tick["requests"][number]["changes"]>;
  commands: { seat: number; data: Uint8Array }[];
}

/** What `advance` drives. These methods must not call the peer. */
export interface Game {
  /** Returns the whole state. It is copied, so it may be a view of the game's own memory. */
  save(): Uint8Array;
  /** Returns to a state that `save` gave, here or on another machine. The game may keep and change it. */
  load(state: Uint8Array): void;
  /** Simulates one frame. */
  step(step: Step): void;
  /** Takes the match's result from the state, and returns to state 0. */
  finished(frame: number): void;
  /** Comes before a match's first save, load or step. */
  setup?(seed: bigint, settings: Uint8Array): void;
  /** Replaces CRC-32, if equal states may have different bytes. It has up to 64 bits. */
  checksum?(state: Uint8Array): bigint | number;
}
