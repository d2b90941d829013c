// A page that is visible gets no animation frames while it is scrolled out of its parent's view.
const longestFrameMs = 100;

/** Wakes whoever waits for an animation frame, also if none comes. It sets no timer for each frame, which would cost as much as a step. */
class Frames {
  #waiting: (() => void)[] = [];
  #requested = false;
  #woken = 0;
  #watch: ReturnType<typeof setInterval> | undefined;

  next(): Promise<void> {
    if (this.#watch === undefined) {
      this.#watch = setInterval(this.#check, longestFrameMs);
      document.addEventListener("visibilitychange", this.#wake);
    }
    if (!this.#requested) requestAnimationFrame(this.#frame);
    this.#requested = true;
    return new Promise(resolve => this.#waiting.push(resolve));
  }

  readonly #frame = (): void => {
    this.#requested = false;
    this.#woken++;
    this.#wake();
  };

  readonly #wake = (): void => {
    for (const resolve of this.#waiting.splice(0)) resolve();
  };

  readonly #check = (): void => {
    if (this.#woken === 0 && this.#waiting.length === 0) {
      clearInterval(this.#watch);
      this.#watch = undefined;
      document.removeEventListener("visibilitychange", this.#wake);
    }
    if (this.#woken === 0) this.#wake();
    this.#woken = 0;
  };
}

export const frames = new Frames();
