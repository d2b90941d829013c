//go:build linux && !race

package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
)

// await waits for an expression to be true in a page that plays by itself.
func (p *page) await(expression string) {
	p.t.Helper()
	for deadline, ticks := time.Now().Add(patience), time.Tick(100*time.Millisecond); !p.holds(expression); <-ticks {
		if time.Now().After(deadline) {
			var match any
			p.run(&match, `return {tick: globalThis.match?.tick, events: globalThis.match?.events}`)
			p.t.Fatalf("waited in vain for %s: %v", expression, match)
		}
	}
}

// duel has two pages play games.Tally by themselves. The guest joins with these parameters too.
func duel(w *world, rules, with params) (host, guest *page) {
	w.t.Helper()
	host, guest = w.openPage(w.behind(lab.PortRestricted), params{}), w.openPage(w.behind(lab.PortRestricted), params{})
	rules["game"], rules["players"] = "tally/1", 2
	host.run(&w.code, `const {code} = await peer.call("host", arg); globalThis.match = games.play(peer); return code`, rules)
	with["game"], with["code"] = "tally/1", w.code
	guest.run(nil, `await peer.call("join", arg); globalThis.match = games.play(peer)`, with)
	guest.await("match.tick.confirmed > 60")
	return host, guest
}

// agree sees two such pages go on, and have the same state.
func agree(a, b *page) {
	a.t.Helper()
	var frame, ours, theirs int
	a.run(&frame, `return match.tick.confirmed + arg`, proof)
	for _, p := range []*page{a, b} {
		p.await("match.tick.confirmed > " + strconv.Itoa(frame))
	}
	a.run(&ours, `return match.game.hashes.get(arg)`, frame)
	b.run(&theirs, `return match.game.hashes.get(arg)`, frame)
	if ours != theirs || ours == 0 {
		a.t.Fatalf("state %d is %d and %d", frame, ours, theirs)
	}
}

func TestATabThatIsHiddenReloadedAndClosed(t *testing.T) {
	w := newBrowserWorld(t)
	host, guest := duel(w, params{"min_players": 1, "input_delay": 0, "timeout_ms": 60_000}, params{})
	host.await("match.game.loads > 0 && match.game.state[4] > 0 && match.game.state[5] > 0") // a rollback, and presses
	agree(host, guest)

	guest.run(nil, `globalThis.reloading = true`)
	host.await(`match.events.some(e => e.type === "left" && e.reason === "quit")`)
	var identity, seats any
	guest.run(&identity, `return sessionStorage.length`)
	guest.run(&seats, `globalThis.peer = await tandem.start({rendezvous: arg.node, log});
		const {seats} = await peer.call("join", {game: "tally/1", code: arg.code});
		globalThis.match = games.play(peer);
		return seats.join()`, params{"node": w.address, "code": w.code})
	if identity != 1.0 || seats != "1" {
		t.Errorf("after a reload it has %v keys, and the seats %v", identity, seats)
	}
	agree(host, guest)

	tab := guest.browser.cover()
	guest.await("document.hidden")
	var throttled struct{ Timers, Frames int }
	guest.run(&throttled, `const first = match.tick.confirmed;
		let timers = 0;
		for (const end = performance.now() + 15000; performance.now() < end; timers++) await new Promise(wake => setTimeout(wake, 16));
		return {timers, frames: match.tick.confirmed - first}`)
	// At one turn a second it would confirm a window's worth in each.
	if throttled.Frames < 450 {
		t.Errorf("while hidden: %+v", throttled)
	}
	t.Logf("while hidden: %+v", throttled)
	agree(host, guest)

	host.run(nil, `match.events.length = 0`)
	guest.browser.devTools("GET", "/json/close/"+tab, nil)
	host.await(`match.events.some(e => e.type === "left" && e.reason === "quit")`)
}

func TestAPageThatGoesTellsItsNodeAfterTheOthers(t *testing.T) {
	w := newBrowserWorld(t)
	page := w.openPage(w.behind(lab.PortRestricted), params{"relayOnly": true})
	w.hostWith(page.player)
	guest := w.join(w.behind(lab.PortRestricted))
	page.run(nil, `globalThis.reloading = true`)
	w.players = w.players[1:]
	w.until("the goodbye, by the relay", func() bool { return slices.Contains(guest.events, "left quit") })
	guest.must(t, "leave", nil, nil)
	// An entry that the page had left behind would keep the code, and its joiners would wait for an answer.
	if err := guest.call("join", params{"game": game, "code": w.code}, nil); err == nil || !strings.HasPrefix(err.Error(), "no_room") {
		t.Errorf("joining a room that all have left: %v", err)
	}
}

func TestABrowserHostsAndIsOutlived(t *testing.T) {
	w := newBrowserWorld(t)
	first, heir := w.openPage(w.behind(lab.PortRestricted), params{}), w.openPage(w.behind(lab.PortRestricted), params{})
	tb, code := gather(t, params{"min_players": 1}, first.sidecar, heir.sidecar, w.start(w.behind(lab.PortRestricted)).sidecar)
	first.browser.kill()
	tb.players = tb.players[1:]
	tb.untilEvent("left timeout")
	if stats := heir.stats(t); stats.Host != 1 {
		tb.players[1].must(t, "hand_over", params{"peer": 1}, nil)
		tb.until("the browser to host", func() bool { return heir.stats(t).Host == 1 })
	}
	tb.join(w.start(w.behind(lab.PortRestricted)).sidecar, code)
	tb.play()
}

func TestAPagesRecordingAndReportComeAsBytes(t *testing.T) {
	w := newBrowserWorld(t)
	host, guest := duel(w, params{"timeout_ms": 60_000}, params{"record": "duel.replay", "desync_reports": "reports", "state_layout": "frame, hash uint32"})
	guest.run(nil, `match.game.slip = match.tick.frame + 30`)
	guest.await(`match.events.some(e => e.type === "desync_report")`)
	agree(host, guest)
	var files struct{ Report, Recording []byte }
	guest.run(&files, `match.stop = true;
		await match.done;
		await peer.call("leave");
		const read = name => tandem.toBase64(peer.readFile(name));
		return {report: read(match.events.find(e => e.type === "desync_report").file), recording: read("duel.replay")}`)
	for _, c := range []struct {
		data         []byte
		command, say string
	}{{files.Report, "desync", "hash: "}, {files.Recording, "replay", "tally/1"}} {
		name := filepath.Join(t.TempDir(), "saved")
		if err := os.WriteFile(name, c.data, 0o600); err != nil {
			t.Fatal(err)
		}
		if stdout, stderr, _ := runToEnd(t, "peer", c.command, name); !strings.Contains(stdout, c.say) {
			t.Errorf("peer %s says %q and %q", c.command, stdout, stderr)
		}
	}

	var replayed, played int
	host.run(&played, `return match.game.hashes.get(50)`)
	host.run(&replayed, `const viewer = await tandem.start({log}), game = new games.Tally();
		viewer.writeFile("theirs", tandem.fromBase64(arg));
		await viewer.call("replay", {game: "tally/1", file: "theirs", speed: 10});
		while (viewer.advance(game).frame <= 50) await viewer.wait();
		await viewer.close();
		return game.hashes.get(50)`, files.Recording)
	if replayed != played {
		t.Errorf("the replay gives %d, and the match gave %d", replayed, played)
	}
}

func TestAPagePredictsAnEntityThatAnotherOwns(t *testing.T) {
	w := newBrowserWorld(t)
	page := w.openPage(w.behind(lab.PortRestricted), params{})
	var got struct{ Predicted, Owned, Shown float64 }
	page.run(&got, `const owner = peer, driver = await tandem.start({rendezvous: arg, log, emulate: {rttMs: 100}});
		const schema = [{name: "cart", fields: [{name: "x", kind: "int", min: 0, max: 100000}]}];
		const {code} = await owner.call("host", {game: "cart/1", players: 2, min_players: 1, rollback: false, schema, timeout_ms: 60000});
		const got = {predicted: 0};
		let cart, push = 0;
		const turn = async p => {
			p.advance(undefined, [Uint8Array.of(p === driver ? push : 0)]);
			for (let set = []; ;) {
				const {step} = await p.call("step", {set});
				if (!step) break;
				got.predicted += step.predicted && step.entities.length;
				set = step.entities.map(e => ({entity: e.entity, components: {cart: {x: e.components.cart.x + (tandem.fromBase64(e.input ?? "")[0] ?? 0)}}}));
			}
		};
		const run = async (ticks, peers) => { for (let i = 0; i < ticks; i++) { for (const p of peers) await turn(p); await owner.wait(); } };
		let room;
		const joining = driver.call("join", {game: "cart/1", code, schema}).then(r => room = r);
		while (!room) await Promise.race([run(1, [owner]), joining]).then(() => owner.wait());
		await run(60, [owner, driver]);
		cart = (await owner.call("spawn", {components: {cart: {x: 0}}, controller: room.peer})).entity;
		await run(60, [owner, driver]);
		await driver.call("set_mode", {entity: cart, mode: "predicted"});
		push = 1;
		await run(60, [owner, driver]);
		push = 0;
		await run(90, [owner, driver]);
		const x = async p => (await p.call("get", {entities: [cart]})).entities[0].components.cart.x;
		return {...got, owned: await x(owner), shown: await x(driver)}`, w.address)
	if got.Predicted == 0 || got.Owned == 0 || got.Shown != got.Owned {
		t.Errorf("%+v", got)
	}
}

func TestThePackageRefusesClearly(t *testing.T) {
	w := newBrowserWorld(t)
	page := w.openPage(w.behind(lab.PortRestricted), params{})
	var got []string
	page.run(&got, `const refusal = async act => { try { await act(); return "none"; } catch (e) { return e.reason; } };
		const lost = await tandem.start({rendezvous: arg, log}), soon = AbortSignal.timeout(200), room = {game: "tally/1", players: 1};
		const thrower = Object.assign(new games.Tally(), {step() { throw new Error("mine"); }});
		return [
			await refusal(() => tandem.start({rendezvouz: "typo"})),
			await refusal(async () => (await tandem.start()).call("host", room)),
			await refusal(() => lost.call("host", room, {signal: soon})),
			await refusal(() => lost.call("host", room)),
			await refusal(() => peer.advance()),
			await refusal(() => peer.readFile("none")),
			await refusal(() => peer.call("host", {...room, players: NaN})),
			await refusal(() => peer.call("host", room)),
			await refusal(async () => { for (;;) { try { peer.advance(thrower, [new Uint8Array()]); } catch (e) { if (e.reason) throw e; } await peer.wait(); } }),
			await refusal(() => peer.close()),
			await refusal(() => peer.call("hello")),
			typeof process,
		]`, nodeAt(w.Host(lab.IPv4).Addr4))
	want := strings.Fields("invalid_params invalid_params cancelled unreachable out_of_order no_file invalid_params none interrupted none no_sidecar undefined")
	if !slices.Equal(got, want) {
		t.Errorf("got %q,\nwant %q", got, want)
	}
}
