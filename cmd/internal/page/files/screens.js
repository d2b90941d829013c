// One card for each player in the peer's process.
import { drawArena } from "./arena.js";
import { steer, steering } from "./pad.js";
import { $, chip, colourOf, element, fill, nameOf, write } from "./parts.js";

const cards = new Map(); // by peer

function newCard(screen, demo) {
  const card = {
    root: element("figure", "screen card"), canvas: element("canvas"), scores: element("p", "scores"),
    name: element("b"), host: element("span", "badge"), hands: element("span", "badge"), frame: element("span", "frame"),
  };
  const caption = element("figcaption");
  caption.append(card.name, card.host, card.hands, card.frame);
  card.root.append(caption, card.canvas, card.scores);
  card.root.style.order = card.root.dataset.peer = screen.peer;
  if (demo) {
    card.root.tabIndex = 0;
    card.root.onclick = () => steer(steering() === screen.peer ? null : screen.peer);
    card.root.onkeydown = event => event.key === "Enter" && card.root.click();
  }
  $("screens").append(card.root);
  cards.set(screen.peer, card);
  return card;
}

// arrange picks the number of columns that makes the floors largest. It goes by the window's height, since that of the
// cards depends on the outcome.
function arrange(count) {
  const { clientWidth, style } = $("screens"), captions = 60, otherPanels = 530, narrowest = 150;
  const most = Math.min(count, Math.floor(clientWidth / narrowest)), height = innerHeight - otherPanels;
  const side = columns => Math.min(clientWidth / columns, height / Math.ceil(count / columns) - captions);
  let best = 1;
  for (let columns = 2; columns <= most; columns++) if (side(columns) > side(best)) best = columns;
  style.setProperty("--columns", best);
}

export function showScreens(screens, view) {
  const demo = view.mode === "demo";
  for (const [peer, card] of cards) {
    if (screens.some(s => s.peer === peer)) continue;
    card.root.remove();
    cards.delete(peer);
    if (steering() === peer) steer(null);
  }
  if (!demo) steer(screens[0].peer);
  arrange(screens.length);

  const names = new Map(view.members.filter(m => m.present).map(m => [m.seat, nameOf(m)]));
  const labels = new Map(view.members.filter(m => m.present).map(m => [m.seat, nameOf(m, 16)]));
  document.body.classList.toggle("steering", steering() !== null);
  for (const screen of screens) {
    const card = cards.get(screen.peer) ?? newCard(screen, demo), steered = steering() === screen.peer;
    const member = view.members.find(m => m.peer === screen.peer);
    card.root.classList.toggle("steered", steered);
    card.root.style.setProperty("--colour", colourOf(screen.seat));
    write(card.name, nameOf(member ?? screen));
    write(card.host, view.host === screen.peer ? "host" : "");
    write(card.hands, steered ? "you" : "");
    write(card.frame, screen.status === "playing" ? `frame ${screen.frame}` : screen.status.replace("_", " "));
    card.frame.dataset.status = screen.status;
    const scores = screen.fighters.map((f, seat) => [seat, `${demo ? "" : names.get(seat) ?? "Bot"} ${f.score ?? 0}`.trim()]);
    fill(card.scores, scores.filter(([seat]) => !demo || names.has(seat)), rows => rows.map(([seat, text]) => chip(colourOf(seat), text)));
  }
  // After all the writing, so that the page is laid out once.
  for (const screen of screens) drawArena(cards.get(screen.peer).canvas, screen, labels);
}
