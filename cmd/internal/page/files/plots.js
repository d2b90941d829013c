// The last half minute of ping, rollback depth, traffic and queueing.
import { $, chip, colourOf, fill, nameOf, surface } from "./parts.js";

const spanMs = 30000;
const rateMs = 1000; // rates are over this long, or they would show little but the luck of timing

class Plot {
  lines = new Map();

  constructor(id, leastTop, digits) {
    Object.assign(this, { canvas: $(id).querySelector("canvas"), legend: $(id).querySelector("p"), leastTop, digits });
  }

  add(now, readings) {
    for (const { key, colour, value } of readings) {
      if (!this.lines.has(key)) this.lines.set(key, { colour, points: [] });
      this.lines.get(key).points.push([now, value]);
    }
    for (const [key, line] of this.lines) {
      line.points = line.points.filter(([at]) => now - at <= spanMs);
      if (line.points.length === 0) this.lines.delete(key);
    }
    const named = readings.length <= 4;
    fill(this.legend, readings.map(r => [r.colour, (named ? r.name + " " : "") + r.value.toFixed(this.digits)]), rows => rows.map(row => chip(...row)));
    this.draw(now);
  }

  draw(now) {
    const { pen, width, height } = surface(this.canvas), left = 32, pad = 6;
    const most = Math.max(this.leastTop, ...[...this.lines.values()].flatMap(line => line.points.map(p => p[1])));
    const decade = 10 ** Math.floor(Math.log10(most)), top = [1, 2, 4, 6, 8, 10].find(n => n * decade >= most) * decade;
    const x = at => width - 2 - (now - at) / spanMs * (width - 2 - left), y = value => height - pad - value / top * (height - 2 * pad);
    Object.assign(pen, { font: "10px system-ui, sans-serif", textAlign: "right", textBaseline: "middle", fillStyle: "#8e9bb3" });
    for (const value of [0, top / 2, top]) pen.fillText(value, left - 7, y(value));
    pen.fillStyle = "#232d40";
    for (const value of [0, top / 2, top]) pen.fillRect(left, Math.round(y(value)), width - left, 1);
    pen.lineWidth = 1.5;
    for (const { colour, points } of this.lines.values()) {
      pen.strokeStyle = colour;
      pen.beginPath();
      for (const [at, value] of points) pen.lineTo(x(at), y(value));
      pen.stroke();
    }
  }
}

const ping = new Plot("ping", 20, 0), depth = new Plot("depth", 4, 1), traffic = new Plot("traffic", 2, 1), queue = new Plot("queue", 20, 0);
const recent = []; // overviews with their times, back to the one that rates start from
const sum = values => values.reduce((a, b) => a + b, 0);

export function showPlots(view) {
  const now = performance.now();
  recent.push({ at: now, view });
  while (recent.length > 2 && now - recent[1].at >= rateMs) recent.shift();
  const [past] = recent, seconds = (now - past.at) / 1000;
  // A page that was frozen gets its backlog all at once, which is no rate.
  if (now - past.at < rateMs / 2) return;

  const about = (peer, value) => {
    const member = view.members.find(m => m.peer === peer) ?? { peer, seat: -1 };
    return { key: `${peer} ${member.seat}`, name: nameOf(member), colour: colourOf(member.seat), value };
  };
  const linksOf = peer => view.links.filter(l => l.from === peer);
  const pings = peer => linksOf(peer).filter(l => l.path !== "none" && l.ping_ms > 0);
  // Counters start again with a link, a match or a room.
  const growth = (counters, before, field) => before ? Math.max(0, counters[field] - before[field]) : 0;
  const rate = (peer, field) =>
    sum(linksOf(peer).map(l => growth(l, past.view.links.find(m => m.from === peer && m.to === l.to), field))) / seconds / 1000;

  depth.add(now, view.meters.map(meter => {
    const before = past.view.meters.find(m => m.peer === meter.peer);
    return about(meter.peer, growth(meter, before, "replayed") / Math.max(1, growth(meter, before, "rollbacks")));
  }));
  queue.add(now, view.meters.map(meter => about(meter.peer, meter.queue_ms)));
  const own = view.meters.map(meter => meter.peer);
  const estimates = view.meters.filter(meter => meter.rate > 0)
    .map(meter => ({ key: `estimate ${meter.peer}`, name: "estimate", colour: "#8e9bb3", value: meter.rate / 1000 }));
  if (view.mode === "demo") {
    const linked = own.filter(peer => pings(peer).length > 0);
    ping.add(now, linked.map(peer => about(peer, sum(pings(peer).map(l => l.ping_ms)) / pings(peer).length)));
    traffic.add(now, own.map(peer => about(peer, rate(peer, "sent"))).concat(estimates));
  } else {
    ping.add(now, own.flatMap(pings).map(l => about(l.to, l.ping_ms)));
    traffic.add(now, own.flatMap(peer => [["sent", "#4fd6a0"], ["received", "#b79cff"]]
      .map(([name, colour]) => ({ key: name, name, colour, value: rate(peer, name) }))).concat(estimates));
  }
}
