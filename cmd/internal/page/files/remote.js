// Connects the page to the peer that serves it: news comes as server-sent events, and orders go by POST.
import { setStopped, takeOverview, takeScreens } from "./main.js";
import { notice } from "./notice.js";
import { deliverBy } from "./orders.js";

const silenceMs = 1500; // an overview comes every 200 ms
let silence;

deliverBy(async body => (await fetch("order", { method: "POST", body })).text());

const events = new EventSource("events");
events.addEventListener("screens", event => takeScreens(JSON.parse(event.data)));
events.addEventListener("overview", event => {
  const overview = JSON.parse(event.data), { text = "", rejoin, ended } = overview.trouble ?? {};
  takeOverview(overview, overview.code);
  notice(rejoin ? `${text} To join again, run peer play with the room's invitation.` : text, null, rejoin && !ended);
  clearTimeout(silence);
  if (ended) events.close();
  else silence = setTimeout(stop, silenceMs, "The peer is not answering. If its program is suspended, resume it: the others wait only a few seconds.");
});
events.onerror = () => stop(events.readyState === EventSource.CLOSED
  ? "The peer turned this page away. Close its other pages, and reload."
  : "The peer has stopped. Start it again, and open the address that it prints.");

function stop(why) {
  clearTimeout(silence);
  setStopped(true);
  notice(why);
}
