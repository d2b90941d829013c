// Hands the news from a peer to the parts of the page.
import { showControls } from "./controls.js";
import { showMap } from "./map.js";
import { flash } from "./notice.js";
import { poll } from "./pad.js";
import { $, element, fill, nameOf, write } from "./parts.js";
import { showPlots } from "./plots.js";
import { showScreens } from "./screens.js";
import "./touch.js";

let view, screens, stopped = false;

function summary() {
  if (view.members.length === 0) return "Waiting for the game to enter a room";
  const host = view.members.find(m => m.peer === view.host), count = view.members.length;
  return [
    count === 1 ? "1 peer" : `${count} peers`,
    host && `${nameOf(host)} hosts`,
    view.topology === "mesh" ? "inputs go by mesh" : "inputs go through the host",
  ].filter(Boolean).join(" · ");
}

export function takeScreens(latest) { screens = latest; }

// The invitation is what Copy gives.
export function takeOverview(overview, invitation) {
  view = { members: [], links: [], meters: [], notes: [], ...overview };
  setStopped(Boolean(view.trouble?.ended));
  document.body.dataset.mode = view.mode;
  write($("summary"), summary());
  write($("code"), invitation);
  $("room").hidden = !invitation;
  $("closed").hidden = Boolean(invitation) || view.mode !== "play" || stopped;
  showNotes(view.notes);
  if (view.network) showControls(view);
  showMap(view);
  showPlots(view);
}

export function setStopped(is) {
  stopped = is;
  document.body.classList.toggle("lost", is);
}

// The list follows its newest line, unless the reader has scrolled back.
function showNotes(notes) {
  const list = $("notes"), following = list.scrollHeight - list.scrollTop - list.clientHeight < 8;
  fill(list, notes, lines => lines.map(line => element("li", "", line)));
  if (following) list.scrollTop = list.scrollHeight;
}

$("copy").onclick = async () => {
  getSelection().selectAllChildren($("code"));
  // A page on plain http has no navigator.clipboard.
  const copied = await (navigator.clipboard?.writeText($("code").textContent).then(() => true, () => false) ?? document.execCommand("copy"));
  if (!copied) return flash("The browser keeps its clipboard to itself. The invitation is selected: copy it by hand.");
  write($("copy"), "Copied");
  setTimeout(write, 1500, $("copy"), "Copy");
};

// Only the newest screens are drawn, however many have come.
requestAnimationFrame(function frame() {
  requestAnimationFrame(frame);
  if (stopped || !view) return;
  poll();
  if (screens) showScreens(screens, view);
  screens = null;
});
