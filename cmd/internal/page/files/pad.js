// The keyboard, gamepads and touch. Keys go by their place, so any layout plays.
import { send } from "./orders.js";
import { $ } from "./parts.js";

const bindings = {
  KeyW: "up", KeyA: "left", KeyS: "down", KeyD: "right",
  ArrowUp: "up", ArrowLeft: "left", ArrowDown: "down", ArrowRight: "right",
  KeyJ: "shove", KeyK: "shoot", KeyL: "dash", KeyZ: "shove", KeyX: "shoot", KeyC: "dash",
};
// By their numbers in the standard mapping.
const buttons = { 0: "shove", 1: "shoot", 2: "dash", 3: "dash", 4: "dash", 5: "dash", 12: "up", 13: "down", 14: "left", 15: "right" };
const fullTilt = 100, deadZone = 0.2;
const repeatMs = 250; // the peer lets go of a pad that it has not heard of for a second

const down = new Set(), touched = { x: 0, y: 0 };
let steered = null, last = "", lastAt = 0;

// steer names the peer that the pad plays, or null for none.
export function steer(peer) { steered = peer; }
export const steering = () => steered;

// touch takes a change in the controls of a touch screen.
export function touch(change) {
  Object.assign(touched, change);
  poll();
}

function read() {
  const held = new Set([...down].map(code => bindings[code]));
  for (const action of ["shove", "shoot", "dash"]) if (touched[action]) held.add(action);
  let { x, y } = touched;
  // Some browsers have no gamepads for a page on plain http.
  for (const gamepad of navigator.getGamepads?.() ?? []) {
    if (!gamepad) continue;
    gamepad.buttons.forEach((button, i) => button.pressed && held.add(buttons[i]));
    const [across = 0, along = 0] = gamepad.axes;
    if (Math.hypot(across, along) > deadZone) [x, y] = [across, -along];
  }
  // Coarse steps keep a trembling stick from being a new order, and a rollback, in every frame.
  const tilt = v => Math.round(Math.max(-1, Math.min(1, v)) * 10) * fullTilt / 10;
  return {
    x: tilt(x + held.has("right") - held.has("left")), y: tilt(y + held.has("up") - held.has("down")),
    shove: held.has("shove"), shoot: held.has("shoot"), dash: held.has("dash"),
  };
}

export function poll() {
  if (steered === null) return;
  const order = { do: "pad", peer: steered, pad: read() }, text = JSON.stringify(order);
  if (text === last && performance.now() - lastAt < repeatMs) return;
  [last, lastAt] = [text, performance.now()];
  // A newer tilt may replace an older, but no press may be lost.
  send(order, `pad ${order.pad.shove} ${order.pad.shoot} ${order.pad.dash}`);
}

// While a fighter is steered, its keys go to it, whichever control has the focus.
addEventListener("keydown", event => {
  if (steered === null || !bindings[event.code] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  down.add(event.code);
  poll();
});
addEventListener("keyup", event => down.delete(event.code) && poll());
addEventListener("blur", () => { down.clear(); poll(); });
$("gamepad").hidden = !navigator.getGamepads;
