// Stands in for Node.js's stream/web, which xz-decompress asks for even in a browser.
export const { ReadableStream } = globalThis;
