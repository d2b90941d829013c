// The stick and buttons of a touch screen.
import { touch } from "./pad.js";
import { $ } from "./parts.js";

const reach = 0.35; // of the stick's width, at which it is at full tilt

// follow reports the finger that is on a control as it moves, and null when it lifts.
function follow(control, report) {
  control.onpointerdown = event => {
    control.setPointerCapture(event.pointerId);
    report(event);
  };
  control.onpointermove = event => control.hasPointerCapture(event.pointerId) && report(event);
  control.onpointerup = control.onpointercancel = () => report(null);
  control.oncontextmenu = event => event.preventDefault();
}

follow($("stick"), finger => {
  const box = $("stick").getBoundingClientRect(), full = box.width * reach;
  const x = finger ? finger.clientX - box.x - box.width / 2 : 0, y = finger ? finger.clientY - box.y - box.height / 2 : 0;
  const length = Math.max(full, Math.hypot(x, y));
  $("stick").firstElementChild.style.translate = `${x / length * full}px ${y / length * full}px`;
  touch({ x: x / length, y: -y / length });
});
for (const action of ["shove", "shoot", "dash"]) follow($(action), finger => touch({ [action]: finger !== null }));
