// Starts the Go program of cmd/wasm, once for the page.
import { download, type Progress } from "./download.js";
import { TandemError } from "./error.js";

/** One peer inside the core. What is about files returns the text of an error, if there is one. */
export interface CorePeer {
  listen(answer: (line: string) => void): void;
  send(line: string): void;
  readFile(name: string): Uint8Array<ArrayBuffer> | string;
  writeFile(name: string, data: Uint8Array): string | null;
  removeFile(name: string): string | null;
  close(done: () => void): void;
}

export interface Core {
  open(options: string, log: (line: string) => void): CorePeer | string;
  after(ms: number, call: () => void): void;
  /** Is aborted if the program ends, which only a crash makes it do. */
  life: AbortSignal;
}

interface Go {
  argv: string[];
  importObject: WebAssembly.Imports;
  run(instance: WebAssembly.Instance): Promise<void>;
}

const globals = globalThis as Record<string, unknown>;
const listeners = new Set<Progress>();
let loading: Promise<Core> | undefined;

/** Loads the core, unless that has been done. It tries again if it has failed or crashed. */
export async function loadCore(url: URL | string, progress: Progress = () => undefined): Promise<Core> {
  listeners.add(progress);
  loading ??= download(url, (loaded, total) => {
    for (const listener of listeners) listener(loaded, total);
  }).then(run);
  try {
    return await loading;
  } catch (cause) {
    loading = undefined;
    throw new TandemError("no_sidecar", `cannot load ${String(url)}: ${String(cause)}`, { cause });
  } finally {
    listeners.delete(progress);
  }
}

let runtime: Promise<{ Go: new () => Go; standIns: Record<string, unknown> }> | undefined;

/** Go's runtime sets globals that would make other libraries take the page for Node.js. Go needs them only as it starts. */
async function loadRuntime(): Promise<Awaited<NonNullable<typeof runtime>>> {
  const absent = ["process", "path"].filter(name => !(name in globals));
  await import("go-runtime");
  return { Go: globals.Go as new () => Go, standIns: Object.fromEntries(absent.map(name => [name, globals[name]])) };
}

async function run(module: WebAssembly.Module): Promise<Core> {
  const { Go, standIns } = await (runtime ??= loadRuntime());
  const go = new Go(), life = new AbortController();
  const instance = await WebAssembly.instantiate(module, go.importObject);
  return new Promise((resolve, reject) => {
    const lent = { ...standIns, tandemReady: (core: Omit<Core, "life">) => { resolve({ ...core, life: life.signal }); } };
    Object.assign(globals, lent);
    go.argv = ["tandem", "tandemReady"];
    go.run(instance).catch(reject).finally(() => {
      loading = undefined;
      life.abort();
      reject(new Error("it has crashed"));
    });
    for (const name of Object.keys(lent)) Reflect.deleteProperty(globals, name);
  });
}
