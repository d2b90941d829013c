// A button is a byte of the input, which counts its ups and downs. A button's state is a number below 1024 in the
// game's state. Both begin as 0.

const known = 128, held = 256, pressed = 512;

/** Returns the button as it is after a key event or a poll. */
export function buttonSet(button: number, down: boolean): number {
  return down === (button % 2 === 1) ? button : (button + 1) % 256;
}

/** Returns the state after an input whose byte at the index is the button. Call it once in every step. */
export function buttonUpdate(state: number, input: Uint8Array | null | undefined, index: number): number {
  const button = input?.[index];
  if (button === undefined) return 0;
  const count = ((button + 1) >> 1) & 127, reported = state & 127, flags = known | ((button & 1) * held);
  if (!(state & known)) return count | flags;
  const waiting = (count - reported) & 127; // from 112 up, the count is from an older input
  return waiting > 0 && waiting < 112 ? ((reported + 1) & 127) | flags | held | pressed : reported | flags;
}

/** Is true in exactly one step for each press. */
export function buttonPressed(state: number): boolean {
  return (state & pressed) !== 0;
}

/** Is true while the button is down, and in the step of each press. */
export function buttonHeld(state: number): boolean {
  return (state & held) !== 0;
}
