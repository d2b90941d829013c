// What the other files share. Text only ever goes into the page through textContent.

const palette = ["#5cc8ff", "#ff7a90", "#ffd166", "#6fe3a5", "#b79cff", "#ff9f5a", "#5eead4", "#f59ee6"];

export const $ = id => document.getElementById(id);

export function colourOf(seat) {
  if (seat < 0) return "#aab4c8";
  return palette[seat] ?? `hsl(${seat * 137 % 360} 55% 66%)`;
}

const rightToLeft = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
const graphemes = new Intl.Segmenter();

// nameOf gives at most so many letters. It isolates a right-to-left name, which would draw in a number that follows it.
export function nameOf(member, most = Infinity) {
  let name = member.name || (member.seat < 0 ? `Peer ${member.peer}` : `Player ${member.seat + 1}`);
  if (name.length > most) {
    const letters = Array.from(graphemes.segment(name), letter => letter.segment);
    if (letters.length > most) name = letters.slice(0, most - 1).join("") + "…";
  }
  return rightToLeft.test(name) ? `\u2068${name}\u2069` : name;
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
