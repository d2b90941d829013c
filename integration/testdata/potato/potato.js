// The game of go/main.go. The page's query has the node and the token. It plays in each room that /code names, or
// opens one if that is empty, and posts its lines to /say.
import { buttonPressed, buttonSet, buttonUpdate, start } from "tandem-netcode";

const seats = 4;
// The state is the holder's seat, and then these four numbers for each seat.
const [button, inPlay, passes, heat] = [0, 1, 2, 3];

let said = Promise.resolve();
const say = (...words) => { said = said.then(() => fetch("/say", { method: "POST", body: `${words.join(" ")}\n` })); };

class Potato {
  state = new Uint16Array(1 + 4 * seats);
  over = false;

  player(seat) { return this.state.subarray(1 + 4 * seat); }
  save() { return new Uint8Array(this.state.buffer); }
  load(bytes) { this.state = new Uint16Array(bytes.buffer); }

  step({ inputs, changes }) {
    for (const { type, seat } of changes) this.player(seat)[inPlay] = type === "joined" || type === "returned" ? 1 : 0;
    inputs.forEach((input, seat) => { this.player(seat)[button] = buttonUpdate(this.player(seat)[button], input, 0); });
    const holder = this.player(this.state[0]);
    if (holder[inPlay] && !buttonPressed(holder[button])) {
      holder[heat]++;
      return;
    }
    if (holder[inPlay]) holder[passes]++;
    this.state[0] = (this.state[0] + 1) % seats;
  }

  finished() {
    say("result", Array.from(this.save(), byte => byte.toString(16).padStart(2, "0")).join(""));
    this.over = true;
  }
}

async function play(peer, code) {
  const game = new Potato();
  const room = await (code ? peer.call("join", { game: "potato/1", code }) : peer.call("host", { game: "potato/1", players: seats, min_players: 2 }));
  say("code", room.code);
  for (let pad = 0, passed = 0; !game.over;) {
    await peer.nextFrame();
    pad = buttonSet(pad, Math.random() < 1 / 8);
    const tick = peer.advance(game, [Uint8Array.of(pad)]);
    if (tick.status === "ended") throw new Error("the match broke off");
    for (const event of tick.events) say(event.type, event.peer, event.frame, event.reason, event.text);
    if (game.player(tick.seats[0])[passes] > passed) {
      passed = game.player(tick.seats[0])[passes];
      say("passed", passed);
    }
  }
  await peer.call("leave");
}

async function main() {
  const peer = await start(Object.fromEntries(new URLSearchParams(location.search)));
  for (;;) await play(peer, await (await fetch("/code")).text());
}

main().catch(error => say("failed", error.message));
