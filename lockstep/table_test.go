package lockstep_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
)

const (
	ms    = time.Millisecond
	frame = time.Second / 60
)

var usual = lockstep.Rules{TickRate: 60, Window: 8}

// table is a match of bare Sessions on a simulated network, under a referee.
type table struct {
	*simnet.Network
	t       testing.TB
	referee referee.Referee
	players []*player
}

type player struct {
	*lockstep.Session
	table   *table
	machine *simnet.Machine
	timer   *simnet.Timer
	config  lockstep.Config
	seats   []int
	game    *referee.Game
	runner  lockstep.Runner

	rate     float64                                // of its clock
	input    func(seat int) []byte                  // what it gives next
	wait     func(next time.Duration) time.Duration // how long it really waits
	checksum func(frame int, sum uint64) uint64     // what it reports
	watch    func(lockstep.Tick)

	calls, taken, packets int
	began                 time.Duration
	desyncs               []lockstep.Desync
}

func newTable(t testing.TB, seed uint64, c emulate.Conditions, config lockstep.Config) *table {
	tb := &table{Network: simnet.New(seed, c), t: t}
	for peer := range slices.Max(config.Seats) + 1 {
		rng := rand.New(rand.NewPCG(seed, uint64(peer)))
		var held [lockstep.MaxSeats][4]byte
		p := &player{table: tb, config: config, game: tb.referee.NewGame(), rate: 1}
		p.input = func(seat int) []byte {
			if rng.IntN(3) == 0 {
				held[seat][rng.IntN(4)] = byte(rng.Uint32())
			}
			return held[seat][:]
		}
		for seat, owner := range config.Seats {
			if owner == peer {
				p.seats = append(p.seats, seat)
			}
		}
		p.machine = tb.Add(simnet.Public, p.receive)
		p.config.Self, p.config.Send = peer, p.send
		var err error
		if p.Session, err = lockstep.New(p.config); err != nil {
			t.Fatal(err)
		}
		p.timer = tb.NewTimer(p.turn)
		p.timer.Reset(time.Duration(rng.Int64N(int64(frame))))
		tb.players = append(tb.players, p)
	}
	return tb
}

func duel(t testing.TB, c emulate.Conditions, rules lockstep.Rules, delay int) (*table, *player, *player) {
	tb := newTable(t, 1, c, lockstep.Config{Rules: rules, Seats: []int{0, 1}, InputDelay: delay})
	return tb, tb.players[0], tb.players[1]
}

func (p *player) now() time.Duration { return time.Duration(float64(p.table.Now()) * p.rate) }

func (p *player) send(peer int, packet []byte) {
	if p.packets++; len(packet) > lockstep.MaxPacket {
		p.table.t.Fatalf("a packet of %d bytes", len(packet))
	}
	p.machine.Send(wire.Addr{AddrPort: p.table.players[peer].machine.Local()}, packet)
}

func (p *player) receive(from wire.Addr, packet []byte) {
	peer := slices.IndexFunc(p.table.players, func(q *player) bool { return q.machine.Local() == from.AddrPort })
	if err := p.Receive(p.now(), peer, packet); err != nil {
		p.table.t.Fatalf("peer %d refused %x: %v", p.config.Self, packet, err)
	}
}

func (p *player) turn() {
	var inputs [][]byte
	for _, seat := range p.seats {
		inputs = append(inputs, p.input(seat))
	}
	tick, err := p.Advance(p.now(), inputs...)
	p.calls++
	if err == nil && tick.InputFrame >= 0 {
		p.taken++
		for i, seat := range p.seats {
			p.game.Gave(seat, tick.InputFrame, inputs[i])
		}
	}
	if err == nil {
		err = p.runner.Run(p.game, tick.Requests, tick.KeepFrom, p)
	}
	if err == nil {
		err = p.game.Check(tick.Frame, tick.Confirmed, p.config.Window)
	}
	if err != nil || p.game.Missed > 0 {
		p.table.t.Fatalf("peer %d at %v: %v, %d inputs missed", p.config.Self, p.table.Now(), err, p.game.Missed)
	}
	if tick.Started && p.began == 0 {
		p.began = p.table.Now()
	}
	if p.desyncs = append(p.desyncs, tick.Desyncs...); p.checksum == nil && !p.table.corrupted() && len(p.desyncs) > 0 {
		p.table.t.Fatalf("false desync: %v", p.desyncs)
	}
	if p.watch != nil {
		p.watch(tick)
	}
	if p.wait != nil {
		tick.Next = p.wait(tick.Next)
	}
	p.timer.Reset(p.table.Now() + time.Duration(float64(tick.Next)/p.rate))
}

func (p *player) Saved(frame int, sum uint64) error {
	if p.checksum != nil {
		sum = p.checksum(frame, sum)
	}
	return p.Session.Saved(frame, sum)
}

func (tb *table) corrupted() bool {
	return slices.ContainsFunc(tb.players, func(p *player) bool { return p.checksum != nil })
}

// play runs for a while, and returns the fewest frames that a peer confirmed in it.
func (tb *table) play(d time.Duration) int {
	var gained []int
	for _, p := range tb.players {
		gained = append(gained, -p.game.Confirmed())
	}
	tb.Run(d)
	for i, p := range tb.players {
		gained[i] += p.game.Confirmed()
	}
	return slices.Min(gained)
}

// fullSpeed settles for two seconds and then demands the tick rate, within 1%.
func (tb *table) fullSpeed() {
	tb.t.Helper()
	tb.Run(2 * time.Second)
	want := 20 * tb.players[0].config.TickRate
	if got := tb.play(20 * time.Second); got < want*99/100-3 || got > want*101/100+3 {
		tb.t.Errorf("%d frames confirmed in 20 s, want %d", got, want)
	}
}

func (tb *table) shape(a, b *player, c emulate.Conditions) {
	tb.Shape(a.machine, b.machine, c)
	tb.Shape(b.machine, a.machine, c)
}

func every(d time.Duration) func(time.Duration) time.Duration {
	return func(time.Duration) time.Duration { return d }
}
