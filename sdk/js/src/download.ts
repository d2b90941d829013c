import { XzReadableStream } from "xz-decompress";

/** Is told how many of the download's bytes have come. */
export type Progress = (loaded: number, total: number) => void;

/**
 * Fetches the core, and unpacks and compiles it as it arrives. It is compressed in the file, so it is small whatever the
 * server does.
 */
export async function download(url: URL | string, progress: Progress): Promise<WebAssembly.Module> {
  progress(0, CORE_BYTES);
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
  let loaded = 0;
  const payload = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, out) {
      const rest = chunk.subarray(Math.max(0, CORE_HEADER_BYTES - loaded));
      loaded += chunk.length;
      progress(Math.min(loaded, CORE_BYTES), CORE_BYTES);
      if (rest.length > 0) out.enqueue(rest);
    },
    flush() {
      if (loaded !== CORE_BYTES) throw new Error(`it has ${loaded} bytes, and the one for this tandem.js has ${CORE_BYTES}`);
    },
  });
  const core = new XzReadableStream(response.body.pipeThrough(payload));
  return WebAssembly.compileStreaming(new Response(core, { headers: { "Content-Type": "application/wasm" } }));
}
