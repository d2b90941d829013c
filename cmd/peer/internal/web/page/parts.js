// What the other files share. Text only ever goes into the page through textContent.

const palette = ["#5cc8ff", "#ff7a90", "#ffd166", "#6fe3a5", "#b79cff", "#ff9f5a", "#5eead4", "#f59ee6"];

export const $ = id => document.getElementById(id);

export function colourOf(seat) {
  if (seat < 0) return "#aab4c8";
  return palette[seat] ?? `hsl(${seat * 137 % 360} 55% 66%)`;
}

export function nameOf(member) {
  const letters = [...(member.name || (member.seat < 0 ? `Peer ${member.peer}` : `Player ${member.seat + 1}`))];
  return letters.length > 16 ? letters.slice(0, 15).join("") + "…" : letters.join("");
}

export function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export function chip(colour, text) {
  const span = element("span", "chip", text);
  span.style.setProperty("--colour", colour);
  return span;
}

// Writing the same text again would undo a selection, and cost a layout.
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const shown = new WeakMap();

// fill rebuilds a node only when its model changes, so that hovers and open menus last.
export function fill(node, model, build) {
  const key = JSON.stringify(model);
  if (shown.get(node) === key) return;
  shown.set(node, key);
  node.replaceChildren(...build(model));
}

// surface clears a canvas, and gives a pen that counts in CSS pixels.
export function surface(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight;
  const across = Math.round(width * devicePixelRatio), down = Math.round(height * devicePixelRatio);
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.lineCap = pen.lineJoin = "round";
  return { pen, width, height };
}

// pairs lists every two of the items, in their order.
export const pairs = items => items.flatMap((a, i) => items.slice(i + 1).map(b => [a, b]));
