/**
 * A failed call. The reason is the side-car's, or else `no_sidecar` if the core could not be loaded, has crashed or has been
 * closed, or `interrupted` if an exception cut the last `advance` short.
 */
export class TandemError extends Error {
  override readonly name = "TandemError";

  constructor(readonly reason: string, message: string, options?: ErrorOptions) {
    super(message, options);
  }
}
