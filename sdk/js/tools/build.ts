// Fills a folder with the package. scripts/web runs it: build.ts FOLDER VERSION CORE.xz WASM_EXEC.js
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build, type BuildOptions } from "esbuild";
import manifest from "../package.json";

const [folder = "", version = "", compressed = "", goRuntime = ""] = process.argv.slice(2);

// The core goes into a module with one custom section, since hosts and bundlers pass on only the kinds of file that they know.
function wrap(payload: Buffer): { file: Buffer; headerBytes: number } {
  const name = "xz", size = 1 + name.length + payload.length;
  const leb128 = [0, 7, 14, 21].map(shift => ((size >> shift) & 0x7f) | (shift < 21 ? 0x80 : 0));
  const header = Buffer.concat([Buffer.from("\0asm\x01\0\0\0\0"), Buffer.from([...leb128, name.length]), Buffer.from(name)]);
  return { file: Buffer.concat([header, payload]), headerBytes: header.length };
}

const { file, headerBytes } = wrap(readFileSync(compressed));
writeFileSync(join(folder, "tandem.wasm"), file);

const define = { CORE_BYTES: String(file.length), CORE_HEADER_BYTES: String(headerBytes) };
const common: BuildOptions = {
  entryPoints: ["src/index.ts"], bundle: true, target: "es2022", logLevel: "warning",
  alias: { "go-runtime": goRuntime, "stream/web": "./tools/web-streams.ts" },
};
await build({ ...common, define, format: "esm", outfile: join(folder, "tandem.js") });
await build({
  ...common, format: "iife", globalName: "Tandem", outfile: join(folder, "tandem.global.js"),
  define: { ...define, "import.meta.url": "scriptURL" },
  banner: { js: "var Tandem; { const scriptURL = document.currentScript.src;" }, footer: { js: "}" },
});
execFileSync("tsc", ["-p", "tools/declarations.json", "--outDir", join(folder, "types")], { stdio: "inherit" });

const { name, description, license, type } = manifest;
const exports = { ".": { types: "./types/index.d.ts", default: "./tandem.js" }, "./*": "./*" };
const published = { name, version, description, license, type, exports, types: exports["."].types, sideEffects: false };
writeFileSync(join(folder, "package.json"), JSON.stringify(published, null, 2) + "\n");
copyFileSync("README.md", join(folder, "README.md"));
