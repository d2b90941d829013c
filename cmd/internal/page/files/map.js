// The map of paths: the members on a ring, and the node beside it.
import { isCut, toggleCut } from "./controls.js";
import { $, colourOf, fill, nameOf, pairs } from "./parts.js";

const width = 400, centre = [180, 130], node = [376, 130];
const wideRing = [122, 95], narrowRing = [76, 100]; // the second leaves room for names at its sides
const crowd = 7; // members, from which names no longer fit above and below
const worstLast = ["direct", "host", "relay", "relay-tcp", "none"];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// between gives the worse of two directions, leaving out one that nobody has reported.
function between(view, a, b) {
  const links = view.links.filter(l => l.from === a && l.to === b || l.from === b && l.to === a);
  return links.sort((l, m) => worstLast.indexOf(m.path) - worstLast.indexOf(l.path))[0];
}

export function showMap(view) {
  const links = pairs(view.members.map(m => m.peer)).flatMap(([a, b]) => {
    const link = between(view, a, b);
    return link ? [{ a, b, path: link.path, reason: link.reason, cut: isCut(view, a, b) }] : [];
  });
  fill($("map"), { members: view.members, host: view.host, demo: view.mode === "demo", links }, draw);
  $("map").querySelectorAll(".member text:not([textLength])").forEach(fit);
}

// fit narrows a name that is longer than the room for it.
function fit(label) {
  const room = Number(label.dataset.room);
  if (label.getComputedTextLength() > room) label.setAttribute("textLength", room);
}

// labelPlace gives the attributes of the name of the member at x and y, and how much room that has.
function labelPlace([x, y], crowded) {
  const side = Math.sign(Math.round(x - centre[0])), gap = 17;
  if (!crowded || side === 0) return { y: y < centre[1] - 1 ? -21 : 30, "data-room": Math.min(2 * x - 8, 140) };
  const edge = side < 0 ? 4 : Math.abs(y - centre[1]) < 24 ? node[0] - 26 : width - 4;
  return { x: side * gap, y: 4 + (y - centre[1]) / 10, class: side < 0 ? "left" : "right", "data-room": Math.abs(edge - x) - gap };
}

function draw({ members, host, demo, links }) {
  if (members.length === 0) return [];
  const crowded = members.length >= crowd, ring = crowded ? narrowRing : wideRing;
  const seats = new Map(members.map((member, i) => {
    // Turned so that nobody sits in front of the node.
    const angle = Math.PI * ((2 * i - (members.length % 4 === 0)) / members.length - 0.5);
    return [member.peer, { member, at: [centre[0] + ring[0] * Math.cos(angle), centre[1] + ring[1] * Math.sin(angle)] }];
  }));
  const lines = links.map(({ a, b, path, reason, cut }) => {
    const from = seats.get(a), to = seats.get(b), straight = `M${from.at} L${to.at}`;
    // Bowed, or a leg would hide behind the direct link that it runs along.
    const leg = (p, q) => `M${p} Q${(p[0] + q[0]) / 2},${(p[1] + q[1]) / 2 + (p[1] <= centre[1] ? -24 : 24)} ${q}`;
    const via = path === "host" ? seats.get(host)?.at : path.startsWith("relay") ? node : null;
    const d = via ? leg(from.at, via) + leg(to.at, via) : straight;
    const title = `${nameOf(from.member)} and ${nameOf(to.member)}: ${path}${reason ? ` (${reason})` : ""}`;
    const group = shape("g", { class: "link", "data-pair": `${a}-${b}`, "data-path": path }, shape("title", {}, title),
      shape("path", { class: path, d }), shape("path", { class: "reach", d: cut ? d + straight : d }));
    if (cut) group.append(shape("path", { class: "cut", d: straight }));
    if (demo) group.onclick = () => toggleCut(a, b);
    return group;
  });
  const dots = [...seats.values()].map(({ member, at }) => {
    const hosts = member.peer === host;
    const group = shape("g", { class: member.present ? "member" : "member absent", transform: `translate(${at})` },
      shape("circle", { r: 12 }), shape("text", { ...labelPlace(at, crowded), lengthAdjust: "spacingAndGlyphs" }, nameOf(member, 16) + (hosts ? " · host" : "")));
    if (hosts) group.append(shape("circle", { class: "crown", r: 14 }));
    group.style.setProperty("--colour", colourOf(member.seat));
    return group;
  });
  const box = shape("g", { class: "node", transform: `translate(${node})` },
    shape("rect", { x: -22, y: -13, width: 44, height: 26, rx: 6 }), shape("text", { y: 4 }, "node"));
  return [...lines, box, ...dots];
}
