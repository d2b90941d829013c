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

function label() {
  write($("rtt-value"), `${$("rtt").value} ms`);
  write($("loss-value"), `${$("loss").value}%`);
  write($("cut"), isCut(latest, ...chosen()) ? "Mend link" : "Cut link");
}

export function showControls(view) {
  latest = view;
  if (performance.now() - touchedAt > settleMs) {
    $("rtt").value = view.network.rtt_ms;
    $("loss").value = view.network.loss * 100;
  }
  const living = view.members.filter(m => view.meters.some(meter => meter.peer === m.peer)), before = $("pair").value;
  const choices = pairs(living).map(([a, b]) => [`${nameOf(a)} – ${nameOf(b)}`, `${a.peer}-${b.peer}`]);
  fill($("pair"), choices, rows => rows.map(([text, value]) => new Option(text, value, false, value === before)));
  $("cut").disabled = living.length < 2;
  $("kill").disabled = living.length < 2 || !living.some(m => m.peer === view.host);
  $("add").disabled = view.network.full;
  label();
}

function slide(id, field, scale) {
  $(id).oninput = () => {
    touchedAt = performance.now();
    send({ do: "network", [field]: $(id).value / scale }, id);
    label();
  };
}

slide("rtt", "rtt_ms", 1);
slide("loss", "loss", 100);
$("pair").onchange = label;
$("cut").onclick = () => toggleCut(...chosen());
$("kill").onclick = () => send({ do: "kill" });
$("add").onclick = () => send({ do: "add" });
