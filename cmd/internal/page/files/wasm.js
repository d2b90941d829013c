// Runs the peer inside the page, as wasm. The link's fragment is the invitation; without one, the page hosts.
import { setStopped, takeOverview, takeScreens } from "./main.js";
import { notice } from "./notice.js";
import { deliverBy } from "./orders.js";
import { $, write } from "./parts.js";
import "./wasm_exec.js";

const stallMs = 30000; // without a byte, after which the download has failed
const linkTo = invitation => `${location.origin}${location.pathname}#${invitation}`;

function reloadAt(address) {
  history.replaceState(null, "", address);
  location.reload();
}

const again = label => ({ label, act: () => reloadAt(location.href) });
const newGame = { label: "Start a new game", act: () => reloadAt(location.pathname + location.search) };
// By the words of failure_js.go in cmd/link/wasm.
const remedies = { retry: again("Try again"), host: newGame };

function fail(text, remedy) {
  $("progress").hidden = true;
  write($("summary"), "");
  setStopped(true);
  notice(text, remedy);
}

async function get(name, signal) {
  const response = await fetch(name, { signal });
  if (!response.ok) throw new Error(`${name} gave ${response.status}`);
  return response;
}

// download counts against the size that the build has noted, since Content-Length is that of the compressed file.
async function download(name, size) {
  const abort = new AbortController(), watch = () => setTimeout(() => abort.abort(new Error("the download has stalled")), stallMs);
  let done = 0, timer = watch();
  const counter = new TransformStream({
    transform(chunk, out) {
      clearTimeout(timer);
      timer = watch();
      done += chunk.length;
      $("progress").value = done / size;
      notice(`Loading the game… ${Math.min(100, Math.floor(100 * done / size))}%`);
      out.enqueue(chunk);
    },
    flush: () => clearTimeout(timer),
  });
  const { body } = await get(name, abort.signal);
  return new Response(body.pipeThrough(counter), { headers: { "Content-Type": "application/wasm" } });
}

function showOverview(text) {
  const overview = JSON.parse(text), { text: trouble = "", rejoin, ended } = overview.trouble ?? {};
  takeOverview(overview, overview.code && linkTo(overview.code));
  if (!navigator.onLine && !rejoin) notice("This device is offline. Reconnect it to play with the others.");
  else notice(trouble, rejoin && again("Join again"), rejoin && !ended);
  // After a split the address still leads to the others, for Join again.
  if (rejoin || !overview.code) return;
  // A room whose only member reloads has ended, so the next page hosts instead of knocking.
  const alone = overview.members.length === 1;
  if (location.hash !== `#${overview.code}` || history.state?.alone !== alone) history.replaceState({ alone }, "", `#${overview.code}`);
}

async function start() {
  notice("Loading the game…");
  $("progress").hidden = false;
  const { size, host, port } = await (await get("site.json", AbortSignal.timeout(stallMs))).json();
  const go = new globalThis.Go(), { instance } = await WebAssembly.instantiateStreaming(download("arena.wasm", size), go.importObject);
  $("progress").hidden = true;
  const invitation = history.state?.alone ? "" : location.hash.slice(1);
  notice(invitation ? "Joining the room…" : "Opening a room…");
  // cmd/link/wasm reads this.
  globalThis.arenaPage = {
    invitation, node: `${host || location.hostname}:${port}`, name: new URLSearchParams(location.search).get("name") ?? "",
    deliverBy, overview: showOverview, screens: text => takeScreens(JSON.parse(text)), fail: (text, remedy) => fail(text, remedies[remedy]),
  };
  await go.run(instance);
  fail("The game has crashed.", again("Reload"));
}

// A link that differs only in its fragment loads no new page by itself.
addEventListener("hashchange", () => location.reload());
// A page that comes back from the browser's cache has said goodbye.
addEventListener("pageshow", event => event.persisted && location.reload());

if (!globalThis.RTCPeerConnection || !globalThis.WebAssembly) fail("This browser has WebRTC or WebAssembly turned off. Turn it on, or use another browser.");
else start().catch(error => fail(`The game could not be loaded (${error.message}). Check your network.`, again("Try again")));
