// The demo's sliders and buttons.
import { send } from "./orders.js";
import { $, fill, nameOf, pairs, write } from "./parts.js";

const settleMs = 1000; // for which a slider is left where the hand put it
let latest, touchedAt = -Infinity;

export const isCut = (view, a, b) => (view.network?.cuts ?? []).some(cut => cut.includes(a) && cut.includes(b));

export function toggleCut(a, b) {
  send({ do: isCut(latest, a, b) ? "mend" : "cut", peer: a, other: b });
}

const chosen = () => $("pair").value.split("-").map(Number);

// A share times 100 may end in stray digits.
const tidy = value => Number(Number(value).toPrecision(10));

function label() {
  write($("rtt-value"), `${tidy($("rtt").value)} ms`);
  write($("loss-value"), `${tidy($("loss").value)}%`);
  write($("cut"), isCut(latest, ...chosen()) ? "Mend link" : "Cut link");
}

export function showControls(view) {
  latest = view;
  if (performance.now() - touchedAt > settleMs) {
    Object.assign($("rtt"), { max: view.network.max_rtt_ms, value: view.network.rtt_ms });
    Object.assign($("loss"), { max: tidy(view.network.max_loss * 100), value: tidy(view.network.loss * 100) });
  }
  const living = view.members.filter(m => view.meters.some(meter => meter.peer === m.peer)), before = $("pair").value;
  const choices = pairs(living).map(([a, b]) => [`${nameOf(a, 16)} – ${nameOf(b, 16)}`, `${a.peer}-${b.peer}`]);
  fill($("pair"), choices, rows => rows.map(([text, value]) => new Option(text, value, false, value === before)));
  $("cut").disabled = living.length < 2;
  $("kill").disabled = living.length < 2 || !living.some(m => m.peer === view.host);
  $("add").disabled = view.network.full;
  label();
}

// A slider has no step of its own, which would round the value that the demo started with.
function slide(id, field, scale, stepsPerUnit) {
  $(id).oninput = () => {
    touchedAt = performance.now();
    $(id).value = Math.round($(id).value * stepsPerUnit) / stepsPerUnit;
    send({ do: "network", [field]: Math.min($(id).value / scale, latest.network[`max_${field}`]) }, id);
    label();
  };
}

slide("rtt", "rtt_ms", 1, 1);
slide("loss", "loss", 100, 10);
$("pair").onchange = label;
$("cut").onclick = () => toggleCut(...chosen());
$("kill").onclick = () => send({ do: "kill" });
$("add").onclick = () => send({ do: "add" });
