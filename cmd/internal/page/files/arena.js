// Draws one screen of the arena. It simulates nothing.
import { colourOf, surface } from "./parts.js";

const unit = 1024; // a fighter's radius
const shoveWait = 24, shoveShown = 10, shoveReach = 3.5;

// Names has an entry for each seat that a player holds.
export function drawArena(canvas, screen, names) {
  const { pen, width, height } = surface(canvas);
  const radius = screen.radius / unit, scale = Math.min(width, height) / 2 / (radius + 1.4);
  if (scale <= 0) return;
  const place = ([x, y]) => [width / 2 + x / unit * scale, height / 2 - y / unit * scale];
  const arc = (at, r, from = 0, to = 2 * Math.PI) => { pen.beginPath(); pen.arc(...at, r * scale, from, to); };
  const paint = (colour, alpha = 1) => { pen.fillStyle = pen.strokeStyle = colour; pen.globalAlpha = alpha; };
  const stroke = lineWidth => { pen.lineWidth = lineWidth; pen.stroke(); };
  const streak = ([x, y], [dx, dy], frames, thickness) => {
    pen.beginPath();
    pen.moveTo(...place([x, y]));
    pen.lineTo(...place([x - dx * frames, y - dy * frames]));
    stroke(thickness * scale);
  };

  const centre = place([0, 0]);
  ["#1a2334", "#1d283b", "#212d43"].forEach((colour, ring) => {
    paint(colour);
    arc(centre, radius * (1 - ring / 3));
    pen.fill();
  });
  paint("#46587a");
  arc(centre, radius);
  stroke(2);

  screen.fighters.forEach((f, seat) => {
    const colour = colourOf(seat);
    if (f.shot && Math.hypot(f.shot[0], f.shot[1]) < screen.radius + unit) {
      paint(colour, 0.3);
      streak(f.shot, f.shot.slice(2), 4, 0.4);
      paint(colour);
      arc(place(f.shot), 0.35);
      pen.fill();
    }
    if (f.away) return;
    const position = f.at ?? [0, 0], at = place(position);
    const [fx, fy] = f.facing ?? [1, 0], angle = Math.atan2(-fy, fx);
    if (f.trail) {
      paint(colour, 0.2);
      streak(position, f.trail, 7, 1.7);
    }
    const age = shoveWait - (f.shoving ?? 0);
    if (age < shoveShown) {
      paint(colour, 1 - age / shoveShown);
      arc(at, Math.min(shoveReach, 1.8 + age / 3), angle - 1.2, angle + 1.2);
      stroke(0.3 * scale);
    }
    paint(colour, f.shield ? 0.5 : 1);
    arc(at, 1);
    pen.fill();
    paint("#0c1018");
    arc(at, 0.55, angle - 0.7, angle + 0.7);
    stroke(0.3 * scale);
    if (seat === screen.seat) {
      paint("#fff");
      arc(at, 1.35);
      stroke(1.5);
    }
    if (scale > 14) {
      paint("#e6ebf5");
      pen.font = "12px system-ui, sans-serif";
      pen.textAlign = "center";
      const label = (names.get(seat) ?? "Bot") + (f.damage ? ` ${f.damage}%` : ""), half = pen.measureText(label).width / 2;
      pen.fillText(label, Math.max(half, Math.min(width - half, at[0])), Math.max(12, at[1] - 1.7 * scale));
    }
  });
  pen.globalAlpha = 1;
}
