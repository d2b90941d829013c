// tools/build.ts supplies these.

/** The size of tandem.wasm, and of what comes before the compressed core in it. */
declare const CORE_BYTES: number, CORE_HEADER_BYTES: number;

/** Go's wasm_exec.js, which sets globals and exports nothing. */
declare module "go-runtime";
