// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

// The components of the stored file of version 2, so they must stay as they are. They have every kind of field.
type (
	craft struct {
		At     replica.Vec3 `replica:"min=-1000,max=1000,precision=0.01,smooth"`
		Facing replica.Quat `replica:"bits=12,smooth"`
		Shots  replica.Events
	}
	cargo struct {
		Name   string
		Raw    []byte
		Big    int64
		Full   bool
		Level  int16        `replica:"min=5,max=900"`
		Fuel   float64      `replica:"min=0,max=10,precision=0.5"`
		Aim    replica.Vec2 `replica:"min=-1,max=1,precision=0.25"`
		Target replica.Entity
		Slots  []int16
		Words  []string
	}
	score struct{ Points int32 }
)

var (
	fleet      = &replica.Schema{}
	crafts, _  = replica.Register[craft](fleet, "craft")
	cargoes, _ = replica.Register[cargo](fleet, "cargo")
	scores, _  = replica.Register[score](fleet, "score")
)

// sight is what a game can read of a world.
type sight struct {
	things string // all but what is drawn
	drawn  map[replica.Entity]float64
}

func look(w *replica.World) sight {
	s := sight{drawn: map[replica.Entity]float64{}}
	total, set := scores.Singleton(w)
	s.things = fmt.Sprintln(total, set)
	for _, e := range slices.Sorted(w.Entities()) {
		info, _ := w.Info(e)
		c, _ := crafts.Get(w, e)
		load, has := cargoes.Get(w, e)
		s.things += fmt.Sprintf("%x %d %d %x %v %.4f %.4f %v %v\n", e, info.Owner, info.Controller, info.Parent, info.Ended, c.At, c.Facing, has, load)
		if c, ok := crafts.Draw(w, e); ok {
			s.drawn[e] = c.At.X
		}
	}
	return s
}

func (s sight) same(other sight) bool {
	for e, x := range s.drawn {
		if y, ok := other.drawn[e]; !ok || math.Abs(x-y) > 0.0051 {
			return false
		}
	}
	return s.things == other.things && len(s.drawn) == len(other.drawn)
}

// heard is the messages and events that a game has had.
type heard struct{ messages, events, drawn []string }

func eventText(e replica.Event) string {
	return fmt.Sprintf("%d%s%s%d %d", e.Entity, e.Component, e.Field, e.Data, e.Missed)
}

func (h *heard) listen(w *replica.World) {
	for _, m := range w.Messages() {
		h.messages = append(h.messages, fmt.Sprint(m))
	}
	for _, e := range w.Events() {
		h.events = append(h.events, eventText(e))
	}
	for _, e := range w.DrawnEvents() {
		h.drawn = append(h.drawn, eventText(e))
	}
}

// pilot flies a craft that fires, teleports and gains and loses cargo, and notes all that it sees.
type pilot struct {
	*player
	heard
	own, shot     replica.Entity
	n             int
	sights        map[[2]int]sight // by match and frame
	match, ticked int
}

func (tb *table) fly(peer *p2ptest.Peer, err error) *pilot {
	t := tb.t.(*testing.T)
	if err != nil {
		t.Fatal(err)
	}
	p := &pilot{player: &player{Peer: peer}, sights: map[[2]int]sight{}}
	tb.players = append(tb.players, p.player)
	var game p2p.Game
	if !p.Rules().NoRollback {
		game = &adder{}
	}
	p.Play(game, inputs.Input, func(tick p2p.Tick) {
		p.tick, p.player.events = tick, append(p.player.events, tick.Events...)
		before := p.heard
		p.listen(p.World())
		if p.match == len(p.saw(p2p.Started)) { // a replay leaves out the lobby's events
			p.heard.events, p.drawn = before.events, before.drawn
		}
		if tick.Status == p2p.Playing && tick.Ticks > 0 {
			p.act(t)
		}
		if p.Rules().NoRollback {
			p.predict(t)
		}
		p.match = len(p.saw(p2p.Finished))
		// Draw moves on between ticks, and a replay has it only at each tick, or with news.
		w, at := p.World(), [2]int{p.match, tick.Frame}
		_, seen := p.sights[at]
		news := len(w.Messages())+len(w.Events())+len(w.DrawnEvents()) > 0 || slices.ContainsFunc(w.Changes(), func(c replica.Change) bool { return c.Kind == replica.Despawned })
		if tick.Status != p2p.Waiting && (!seen || w.Tick() != p.ticked || news) {
			p.sights[at], p.ticked = look(w), w.Tick()
		}
	})
	return p
}

func (p *pilot) act(t *testing.T) {
	w := p.World()
	p.n++
	if _, ok := w.Info(p.own); !ok {
		p.own, _ = w.Spawn(replica.Spawn{})
	}
	at := craft{At: replica.Vec3{X: float64(p.n%90) * 1.37, Y: -3}, Facing: replica.Quat{Z: float64(p.n%50) / 50, W: 1}}
	wantError(t, crafts.Set(w, p.own, at), nil)
	if p.n%90 == 0 {
		wantError(t, w.Teleport(p.own), nil)
	}
	switch n := p.n; n % 20 {
	case 1:
		wantError(t, crafts.Emit(w, p.own, "Shots", []byte{byte(n)}), nil)
		shot := eventText(replica.Event{Entity: p.own, Component: "craft", Field: "Shots", Data: []byte{byte(n)}})
		p.heard.events, p.drawn = append(p.heard.events, shot), append(p.drawn, shot)
		p.shot, _ = w.Spawn(replica.Spawn{Parent: p.own})
		wantError(t, crafts.Set(w, p.shot, at), nil)
	case 3, 5:
		load := cargo{fmt.Sprint("ore ", n), []byte{0, byte(n)}, -int64(n) << 40, n%4 == 1, int16(5 + n%800), 2.5, replica.Vec2{X: -0.75}, p.shot, []int16{-1, int16(n)}, []string{"", "a"}}
		wantError(t, cargoes.Set(w, p.own, load), nil)
		_ = scores.SetSingleton(w, score{int32(n)}) // only the host may
	case 9:
		_ = w.Despawn(p.shot) // the end of a match may have done that
		wantError(t, w.Send(replica.ToOthers(), replica.Message{About: p.own, Data: []byte{byte(n)}}), nil)
	case 15:
		wantError(t, cmp.Or(cargoes.Remove(w, p.own), w.SetController(p.own, n/20%2)), nil)
	}
}

// predict runs on the crafts that this pilot controls.
func (p *pilot) predict(t *testing.T) {
	w := p.World()
	for e := range w.Entities() {
		if info, _ := w.Info(e); info.Controller == p.Room.Peer() && !info.Ended && p.tick.Ticks > 0 {
			wantError(t, w.SetMode(e, replica.Predicted), nil)
		}
	}
	for step := range w.Steps() {
		for _, e := range step.Entities {
			if c, ok := crafts.Get(w, e); ok && step.Predicted {
				c.At.X = min(c.At.X+1.37, 500)
				wantError(t, crafts.Set(w, e, c), nil)
			}
		}
	}
}

// spectator follows a replay's entities by their changes, as a game with sprites does.
type spectator struct {
	*viewer
	heard
	known map[replica.Entity]bool
}

func newSpectator(t *testing.T, room *p2p.Room) *spectator {
	return &spectator{viewer: newViewer(t, room, &adder{}), known: map[replica.Entity]bool{}}
}

func (s *spectator) next() {
	s.t.Helper()
	s.advance()
	w := s.World()
	s.listen(w)
	for _, c := range w.Changes() {
		if s.known[c.Entity] == (c.Kind == replica.Spawned) {
			s.t.Fatalf("at frame %d came %+v", s.tick.Frame, c)
		}
		s.known[c.Entity] = true
		if c.Kind == replica.Despawned {
			delete(s.known, c.Entity)
			if _, ok := crafts.Draw(w, c.Entity); !ok {
				s.t.Fatalf("entity %x has no last value", c.Entity)
			}
		}
	}
	if n := len(slices.Collect(w.Entities())); n != len(s.known) || s.tick.Messages != len(w.Messages()) {
		s.t.Fatalf("at frame %d there are %d entities, and the changes leave %d", s.tick.Frame, n, len(s.known))
	}
}

// compare reports whether the pilot has seen the present frame, and demands that it saw the same.
func (s *spectator) compare(p *pilot) bool {
	s.t.Helper()
	want, ok := p.sights[[2]int{s.Lobby().Match, s.tick.Frame}]
	ok = ok && s.tick.Status == p2p.Paused
	if got := look(s.World()); ok && !got.same(want) {
		s.t.Fatalf("frame %d of match %d has\n%v\nand had\n%v", s.tick.Frame, s.Lobby().Match, got, want)
	}
	return ok
}

func (s *spectator) stepThrough(p *pilot) (compared int) {
	s.t.Helper()
	for s.tick.Status != p2p.Ended {
		if s.tick.Status == p2p.Paused || s.tick.Status == "" {
			wantError(s.t, s.SingleStep(), nil)
		}
		s.next()
		if s.tick.Status != p2p.Ended && s.compare(p) {
			compared++
		}
	}
	return compared
}

func fleetOptions(o p2p.Options) p2p.Options {
	o.Schema = fleet
	return o
}

func TestReplaysHoldTheWorldAsItWasSeen(t *testing.T) {
	for _, noRollback := range []bool{false, true} {
		tb := &table{Network: p2ptest.New(1, lossy), t: t}
		first, late, watcher := fleetOptions(recorded(t)), fleetOptions(recorded(t)), fleetOptions(recorded(t))
		watcher.Spectate, watcher.SpectateDelay = true, time.Second
		a := tb.fly(tb.Host(p2ptest.Machine{}, first, p2p.Rules{NoRollback: noRollback, Players: 3, MinPlayers: 2}))
		b := tb.fly(tb.Join(p2ptest.Machine{}, fleetOptions(options), a.Code()))
		tb.Run(3 * time.Second)
		c, d := tb.fly(tb.Join(p2ptest.Machine{}, late, a.Code())), tb.fly(tb.Join(p2ptest.Machine{}, watcher, a.Code()))
		tb.Run(20 * time.Second)
		wantError(t, a.Finish(a.tick.Frame+10), nil)
		tb.Run(4 * time.Second)
		b.Kill()
		tb.Run(7 * time.Second)
		for i, p := range []*pilot{d, c, a} {
			o := []p2p.Options{watcher, late, first}[i]
			wantError(t, p.Close(), nil)
			synctest.Test(t, func(t *testing.T) { compareWithReplay(t, p, o) })
		}
	}
}

func compareWithReplay(t *testing.T, p *pilot, o p2p.Options) {
	s := newSpectator(t, openReplay(t, o.Record, fleetOptions(options)))
	compared := s.stepThrough(p)
	if compared < 1200 || len(s.messages) < 100 || len(s.Recorded()) != 2 || !slices.ContainsFunc(s.viewer.events, func(e p2p.Event) bool { return e.Type == p2p.Absent || e.Type == p2p.Left }) {
		t.Fatalf("%d frames and %d messages of %+v, with %+v", compared, len(s.messages), s.Recorded(), s.viewer.events)
	}
	for name, lists := range map[string][2][]string{"messages": {s.messages, p.messages}, "events": {s.heard.events, p.heard.events}, "drawn events": {s.drawn, p.drawn}} {
		if !slices.Equal(lists[0], lists[1]) {
			t.Errorf("the %s are\n%v\nand were\n%v", name, lists[0], lists[1])
		}
	}
	rng := rand.New(rand.NewPCG(3, 4))
	s.heard = heard{}
	for range 60 {
		m := s.Recorded()[rng.IntN(2)]
		wantError(t, s.SeekMatch(m.Match, m.First+rng.IntN(m.Last-m.First)), nil)
		s.next()
		for s.tick.Status != p2p.Paused || s.Lobby().Match != m.Match {
			s.next()
		}
		s.compare(p)
	}
	if n := len(s.messages) + len(s.heard.events) + len(s.drawn); n > 0 {
		t.Errorf("seeking told of %d messages and events", n)
	}
}

func TestLookBackHoldsTheWorld(t *testing.T) {
	for _, noRollback := range []bool{false, true} {
		tb := &table{Network: p2ptest.New(2, lossy), t: t}
		o := fleetOptions(options)
		o.LookBack = 4 * time.Second
		a := tb.fly(tb.Host(p2ptest.Machine{}, o, p2p.Rules{NoRollback: noRollback}))
		tb.fly(tb.Join(p2ptest.Machine{}, o, a.Code()))
		for range 12 {
			tb.Run(5 * time.Second)
			room, err := a.LookBack(4 * time.Second)
			wantError(t, err, nil)
			s := newSpectator(t, room)
			wantError(t, s.Hold(), nil)
			s.next()
			for s.tick.Frame < s.Recorded()[0].First {
				s.next()
			}
			if compared := s.stepThrough(a); compared < 220 || len(s.messages) < 10 || len(s.messages) > 14 {
				t.Fatalf("%d frames and %d messages of %+v", compared, len(s.messages), s.Recorded())
			}
			wantError(t, s.Close(), nil)
		}
	}
}

// worldFixture is of format version 2, and is never made anew: two pilots, of which the first has recorded.
const worldFixture = "../internal/replay/testdata/v2.replay"

// commanded is the game of that file.
type commanded struct {
	adder
	commands []p2p.Command
}

func (g *commanded) Step(step p2p.Step) {
	g.commands = append(g.commands, step.Commands...)
	g.adder.Step(step)
}

func TestFormatVersion2StillPlays(t *testing.T) {
	s, game, sum := newSpectator(t, openReplay(t, worldFixture, fleetOptions(adderOptions))), &commanded{}, fnv.New64a()
	s.Game = game
	for s.tick.Status != p2p.Ended {
		wantError(t, s.SingleStep(), nil)
		s.next()
		seen := look(s.World())
		fmt.Fprint(sum, seen.things)
		for _, e := range slices.Sorted(maps.Keys(seen.drawn)) {
			fmt.Fprintf(sum, "%.2f", seen.drawn[e])
		}
	}
	fmt.Fprint(sum, s.heard)
	if got := fmt.Sprintf("%x %x %v %d", sum.Sum64(), game.sum, game.commands, len(s.messages)); got != "101c66757066600a d520860188e4d4bb [{1 [98 117 121]}] 5" {
		t.Errorf("got %s", got)
	}
}

func TestReplayRefusesAnotherSchema(t *testing.T) {
	for want, build := range map[string]func(*replica.Schema){
		`lacks the replay's component "cargo"`:             func(*replica.Schema) {},
		`"freight" where the replay has "cargo"`:           func(s *replica.Schema) { _, _ = replica.Register[cargo](s, "freight") },
		`fields of the component "cargo" are not those th`: func(s *replica.Schema) { _, _ = replica.Register[score](s, "cargo") },
	} {
		o := adderOptions
		o.Schema = &replica.Schema{}
		_, _ = replica.Register[craft](o.Schema, "craft")
		build(o.Schema)
		_, err := p2p.Replay(worldFixture, o)
		wantError(t, err, p2p.ErrMismatch, want)
	}
	s := newSpectator(t, openReplay(t, worldFixture, adderOptions))
	for s.tick.Status != p2p.Ended {
		wantError(t, s.SingleStep(), nil)
		s.next()
	}
	if len(s.messages) == 0 || len(s.known) > 0 || !strings.Contains(s.Wait(t.Context()).Error(), "replay_ended") {
		t.Errorf("without a schema: %d messages, %d entities", len(s.messages), len(s.known))
	}
}

// In slow motion a craft is drawn between its frames, but never on the way through a teleport.
func TestReplayDrawsBetweenFrames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := fleetOptions(adderOptions)
		o.ReplaySpeed = 0.2
		s := newSpectator(t, openReplay(t, worldFixture, o))
		var last sight
		small, jumps := 0, 0
		for s.Wait(t.Context()) == nil {
			s.next()
			now := look(s.World())
			for e, x := range now.drawn {
				switch was, ok := last.drawn[e]; {
				case !ok:
				case x > was && x-was < 0.5:
					small++
				case x < was-100:
					jumps++
				case x < was-5:
					t.Fatalf("at frame %d, entity %x went from %v to %v", s.tick.Frame, e, was, x)
				}
			}
			last = now
		}
		if small < 600 || jumps != 2 {
			t.Errorf("%d small moves and %d jumps", small, jumps)
		}
	})
}

// A game's usual loop acts on its world, and need not know that it is in a replay.
func TestAGameCannotChangeAReplaysEntities(t *testing.T) {
	s := newSpectator(t, openReplay(t, worldFixture, fleetOptions(adderOptions)))
	wantError(t, cmp.Or(s.Hold(), s.Seek(30)), nil)
	s.next()
	s.next()
	w := s.World()
	before := look(w)
	for e := range w.Entities() {
		wantError(t, crafts.Set(w, e, craft{}), replica.ErrNotOwner)
		wantError(t, w.Despawn(e), replica.ErrNotOwner)
		wantError(t, w.SetMode(e, replica.Predicted), nil)
		_ = w.Send(replica.ToOwner(e), replica.Message{})
		_ = s.Owners().Request(e)
		crafts.At(w, e, 3)
	}
	wantError(t, w.SetInterest(replica.Interest{Range: 5}), nil)
	own, err := s.Owners().Spawn(replica.Spawn{}, handoff.Terms{})
	wantError(t, cmp.Or(err, w.Despawn(own)), nil)
	for range w.Steps() {
	}
	s.next()
	if len(before.drawn) < 2 || !look(w).same(before) {
		t.Errorf("the world was\n%v\nand is\n%v", before, look(w))
	}
}

func TestAReplayKeepsTheMessagesOfAMatchThatEndedBeforeItsStateCame(t *testing.T) {
	tb := duelWithState(t, p2p.Conditions{Delay: 25 * ms, Rate: 100_000}, noise(1<<20))
	host, recording := tb.players[0], p2p.Options{Game: options.Game, Record: "replay", Files: new(p2p.MemoryFiles)}
	late := tb.join(p2ptest.Machine{}, recording)
	tb.Run(100 * ms)
	if err := host.World().Send(replica.To(late.Room.Peer()), replica.Message{Data: []byte("welcome")}); err != nil {
		t.Fatal(err)
	}
	tb.until("heard", time.Second, func() bool { return late.tick.Messages > 0 })
	if err := host.Finish(0); err != nil {
		t.Fatal(err)
	}
	tb.untilPlaying(late)
	tb.Run(time.Second)
	if err := late.Close(); err != nil || late.game.Transfers > 0 {
		t.Fatalf("it has loaded %d states, and Close gave %v", late.game.Transfers, err)
	}

	room, err := p2p.Replay(recording.Record, recording)
	if err != nil {
		t.Fatal(err)
	}
	defer room.Close()
	game := new(referee.Referee).NewGame()
	game.Padding = tb.padding
	for tick := (p2p.Tick{}); tick.Messages == 0; {
		_ = room.SingleStep() // it fails only in a live room
		tick, err = room.Advance(game)
		if err != nil || tick.Status == p2p.Ended {
			t.Fatalf("the replay has ended without the message: %v", err)
		}
	}
}
