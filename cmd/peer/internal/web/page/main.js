// Follows the peer's stream of events, and hands each to the parts of the page.
import { showControls } from "./controls.js";
import { showMap } from "./map.js";
import { notice } from "./orders.js";
import { poll } from "./pad.js";
import { $, element, fill, nameOf, write } from "./parts.js";
import { showPlots } from "./plots.js";
import { showScreens } from "./screens.js";

let view, screens, lost = false;

function summary() {
  if (view.members.length === 0) return "Waiting for the game to enter a room";
  const host = view.members.find(m => m.peer === view.host), count = view.members.length;
  return [
    count === 1 ? "1 peer" : `${count} peers`,
    host && `${nameOf(host)} hosts`,
    view.topology === "mesh" ? "inputs go by mesh" : "inputs go through the host",
  ].filter(Boolean).join(" · ");
}

const events = new EventSource("events");
events.addEventListener("screens", event => { screens = JSON.parse(event.data); });
events.addEventListener("overview", event => {
  view = { members: [], links: [], meters: [], notes: [], ...JSON.parse(event.data) };
  if (lost) notice("");
  document.body.classList.toggle("lost", lost = false);
  document.body.dataset.mode = view.mode;
  write($("summary"), summary());
  write($("code"), view.code);
  $("room").hidden = !view.code;
  fill($("notes"), view.notes, notes => notes.map(note => element("li", "", note)));
  if (view.network) showControls(view);
  showMap(view);
  showPlots(view);
});
events.onerror = () => {
  document.body.classList.toggle("lost", lost = true);
  const refused = events.readyState === EventSource.CLOSED;
  notice(refused ? "The peer turned this page away. Close its other pages, and reload." : "The peer has stopped.", true);
};

$("copy").onclick = async () => {
  try {
    await navigator.clipboard.writeText(view.code);
    write($("copy"), "Copied");
    setTimeout(write, 1500, $("copy"), "Copy");
  } catch {
    getSelection().selectAllChildren($("code"));
    notice("The browser keeps its clipboard to itself. The code is selected: copy it by hand.");
  }
};

// Only the newest screens are drawn, however many have come.
requestAnimationFrame(function frame() {
  requestAnimationFrame(frame);
  if (lost) return;
  poll();
  if (screens) showScreens(screens, view);
  screens = null;
});
