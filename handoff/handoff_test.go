package handoff_test

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

func TestEveryoneSeesTheStatesAndNoJump(t *testing.T) {
	tb := newTable(t, clean, 3)
	a, b, c := tb.peers[0], tb.peers[1], tb.peers[2]
	e := tb.spawn(a, free, ball{Speed: 1})
	tb.Run(time.Second)
	films := []*[]float64{a.film(e), b.film(e), c.film(e)}
	offset := a.ball(e).X - float64(a.w.Tick())
	tb.ok(b.Request(e))
	tb.Run(time.Second)
	tb.agree(e, 1)
	tb.told(a, e, "requested 0>1", "transferring 0>1", "transferred 0>1")
	tb.told(b, e, "requested 0>1", "transferred 0>1")
	tb.told(c, e, "transferring 0>1", "transferred 0>1")
	// The giver has to fall back into the past, and the taker to come up to the present. Their ticks may be two
	// apart, which the observer has to make up.
	for i, bounds := range [][2]float64{{0.45, 1.05}, {0.4, 2}, {0.74, 1.15}} {
		if least, most := slices.Min(*films[i]), slices.Max(*films[i]); least < bounds[0] || most > bounds[1] {
			t.Errorf("peer %d drew steps from %.2f to %.2f", i, least, most)
		}
	}
	if got := b.ball(e).X - float64(b.w.Tick()); got != offset {
		t.Errorf("the ball has slipped by %v ticks", got-offset)
	}
}

func TestTheTakersActStandsAndSoDoesTheGiversState(t *testing.T) {
	tb := newTable(t, clean, 3)
	a, b, c := tb.peers[0], tb.peers[1], tb.peers[2]
	e := tb.spawn(a, free, ball{Speed: 1, Health: 100, Plan: "roll"})
	if plan := b.ball(e).Plan; plan != "" {
		t.Errorf("a copy has the hidden plan %q", plan)
	}
	tb.ok(b.Request(e))
	tb.ok(b.edit(e, func(b *ball) { b.Speed = -5 }))
	tb.ok(balls.Emit(b.w, e, "Sounds", []byte("throw")))
	if b.ball(e).Speed != -5 || b.owner(e) != 0 {
		t.Errorf("before the grant the taker has %+v", b.ball(e))
	}
	tb.Run(30 * ms)
	tb.ok(a.edit(e, func(b *ball) { b.Health, b.Plan = 60, "flee" }))
	tb.ok(balls.Emit(a.w, e, "Sounds", []byte("ouch")))
	tb.Run(time.Second)
	if got := b.ball(e); got.Speed != -5 || got.Health != 60 || got.Plan != "flee" {
		t.Errorf("the taker has %+v", got)
	}
	if got := a.ball(e); got.Plan != "" || got.Speed != -5 {
		t.Errorf("the giver has %+v", got)
	}
	for i, want := range [][]string{{"throw"}, {"ouch"}, {"ouch", "throw"}} {
		if got := []*peer{a, b, c}[i].sounds; !slices.Equal(got, want) {
			t.Errorf("peer %d heard %q, want %q", i, got, want)
		}
	}
}

func TestARefusedTakerIsBlendedBackAndNobodyElseSeesIt(t *testing.T) {
	tb := newTable(t, clean, 3)
	a, b, c := tb.peers[0], tb.peers[1], tb.peers[2]
	e := tb.spawn(a, handoff.Terms{Policy: handoff.OnRequest}, ball{})
	taker, observer := b.film(e), c.film(e)
	tb.ok(b.Request(e))
	tb.ok(b.edit(e, func(b *ball) { b.Speed = 1 }))
	tb.Run(500 * ms)
	tb.told(a, e, "requested 0>1")
	tb.ok(a.Refuse(e))
	tb.Run(time.Second)
	tb.agree(e, 0)
	tb.told(a, e, "aborted refused 0>1")
	tb.told(b, e, "requested 0>1", "aborted refused 0>1")
	if drawn, _ := balls.Draw(b.w, e); (*taker)[0] <= 0 || slices.Min(*taker) < -4 || drawn.X != 0 || slices.Max(*observer) != 0 {
		t.Errorf("the taker drew the steps %.1f, and the observer up to %v", *taker, slices.Max(*observer))
	}

	tb.ok(b.Request(e))
	tb.Run(3 * time.Second)
	tb.told(b, e, "requested 0>1", "aborted timeout 0>1")
	tb.ok(b.Request(e))
	tb.Run(200 * ms)
	tb.ok(a.Grant(e))
	tb.Run(500 * ms)
	tb.agree(e, 1)
}

func TestOneOfSimultaneousClaimsWins(t *testing.T) {
	tb := newTable(t, clean, 4)
	e := tb.spawn(tb.peers[0], free, ball{Speed: 1})
	for _, p := range tb.peers[1:] {
		tb.ok(p.Request(e))
	}
	tb.Run(time.Second)
	winner := tb.peers[0].owner(e)
	tb.agree(e, winner)
	for _, p := range tb.peers[1:] {
		lost := slices.ContainsFunc(p.notices, func(n handoff.Notice) bool { return n.Reason == handoff.ReasonContested })
		if winner == 0 || lost == (p.Room.Peer() == winner) {
			t.Errorf("peer %d was told %+v, and %d won", p.Room.Peer(), p.notices, winner)
		}
	}
}

func TestPoliciesLocksAndMisuse(t *testing.T) {
	tb := newTable(t, clean, 2)
	a, b, watcher := tb.peers[0], tb.peers[1], tb.join(p2p.Options{Spectate: true})
	fixed, held := tb.spawn(a, handoff.Terms{}, ball{}), tb.spawn(a, free, ball{})
	plain := must(a.w.Spawn(replica.Spawn{}))
	tb.ok(b.Request(fixed, held))
	tb.ok(a.Lock(held, true)) // before the request arrives
	tb.Run(time.Second)
	tb.told(b, fixed, "requested 0>1", "aborted fixed 0>1")
	tb.told(b, held, "requested 0>1", "aborted locked 0>1")

	tb.ok(a.Give(1, fixed, held))
	tb.Run(time.Second)
	tb.agree(fixed, 1)
	tb.ok(b.Release(held))
	tb.Run(time.Second)
	tb.agree(held, 0)

	_, badTerms := a.Spawn(replica.Spawn{}, handoff.Terms{Rest: -1})
	_, child := a.Spawn(replica.Spawn{Parent: held}, free)
	_, watching := watcher.Spawn(replica.Spawn{}, free)
	for i, c := range []struct{ got, want error }{
		{b.Request(plain), handoff.ErrNoTerms}, {b.Request(held, 12345), replica.ErrNoEntity}, {b.Give(0, held), replica.ErrNotOwner},
		{b.Lock(held, true), replica.ErrNotOwner}, {a.Give(2, held), replica.ErrInvalid}, {watcher.Request(held), handoff.ErrSpectator},
		{badTerms, replica.ErrInvalid}, {child, replica.ErrInvalid}, {watching, handoff.ErrSpectator},
		{a.SetElection(handoff.Election{Margin: math.NaN()}), replica.ErrInvalid},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
	tb.Run(time.Second)
	tb.agree(held, 0)
}

func TestAGroupMovesAsOneWithItsSettings(t *testing.T) {
	tb := newTable(t, clean, 4)
	a, b, blind := tb.peers[0], tb.peers[1], tb.peers[3]
	root := must(a.Spawn(replica.Spawn{Settings: replica.Settings{Deny: []int{3}}}, free))
	child, doomed := must(a.w.Spawn(replica.Spawn{Parent: root})), must(a.w.Spawn(replica.Spawn{With: root}))
	tb.Run(time.Second)
	blind.game = func() {
		if len(blind.w.Changes()) > 0 {
			t.Errorf("a peer that is denied saw %+v", blind.w.Changes())
		}
	}
	tb.ok(b.Request(child))
	tb.ok(a.w.Despawn(doomed))
	late := must(a.w.Spawn(replica.Spawn{Parent: child}))
	tb.Run(time.Second)
	for e, owner := range map[replica.Entity]int{root: 1, child: 1, late: 1, doomed: -1} {
		tb.agree(e, owner, tb.peers[:3]...)
	}
	tb.ok(b.w.Despawn(root))
	tb.Run(time.Second)
	tb.agree(late, -1)
}

func TestHeadlessSimulatorsPassAnAvatarOverABorder(t *testing.T) {
	tb := newTable(t, clean, 1)
	player, west, east := tb.peers[0], tb.join(p2p.Options{Seats: p2p.None}), tb.join(p2p.Options{Seats: p2p.None})
	tb.Run(3 * time.Second)
	avatar := tb.spawn(west, handoff.Terms{Elect: true}, ball{X: -50, Ammo: 9})
	tb.ok(west.w.SetController(avatar, 0))
	for _, p := range []*peer{west, east} {
		tb.ok(p.SetElection(handoff.Election{Margin: 10, Score: func(e replica.Entity, peer int) float64 {
			return []float64{math.Inf(-1), -p.ball(e).X, p.ball(e).X}[peer]
		}}))
		p.game = func() { _ = p.edit(avatar, func(b *ball) { b.Speed = float64(b.Aim) }) } // only while it has it
	}
	steer := func(aim int8, d time.Duration) {
		tb.ok(player.edit(avatar, func(b *ball) { b.Aim = aim }))
		tb.Run(d)
	}
	tb.Run(500 * ms)
	steer(1, 780*ms)
	for range 10 { // it paces to and fro across the border
		steer(1, 120*ms)
		steer(-1, 120*ms)
	}
	tb.told(player, avatar)
	steer(1, 2*time.Second)
	tb.agree(avatar, 2)
	if got := east.ball(avatar); got.Speed != 1 || got.Ammo != 9 || player.ball(avatar).Ammo != 9 {
		t.Errorf("in the east it is %+v", got)
	}
	steer(-2, 3*time.Second)
	tb.agree(avatar, 1)
}

func TestAuthoritySpreadsByContactAndLapsesAtRest(t *testing.T) {
	tb := newTable(t, clean, 3)
	host, b, c := tb.peers[0], tb.peers[1], tb.peers[2]
	crate := handoff.Terms{Policy: handoff.Free, Rest: 2 * time.Second}
	near, far, held, steered := tb.spawn(host, crate, ball{Speed: 1}), tb.spawn(host, crate, ball{Speed: 1}), tb.spawn(c, crate, ball{}), tb.spawn(c, free, ball{})
	mine, theirs := tb.spawn(b, handoff.Terms{}, ball{}), tb.spawn(c, handoff.Terms{Policy: handoff.OnRequest}, ball{})
	tb.ok(errors.Join(c.Lock(held, true), c.w.SetController(steered, 2)))
	for _, p := range tb.peers {
		p.game = func() {
			for _, other := range []replica.Entity{mine, far, held, steered} {
				p.Touch(near, other)
			}
		}
	}
	c.game = func() { c.Touch(near, far) }
	b.Touch(mine, theirs)
	tb.Run(3 * time.Second)
	for e, owner := range map[replica.Entity]int{near: 1, far: 1, mine: 1, held: 2, steered: 2, theirs: 2} {
		tb.agree(e, owner)
	}
	tb.told(c, far, "transferring 0>1", "transferred 0>1")

	b.game = nil
	tb.ok(b.edit(near, func(b *ball) { b.Speed = 0 }))
	tb.Run(1900 * ms)
	tb.agree(near, 1)
	tb.Run(600 * ms)
	tb.agree(near, 0)
	tb.agree(far, 1)
}

func TestTwoPlayersAtOneBodyDoNotTradeIt(t *testing.T) {
	tb := newTable(t, clean, 3)
	box := tb.spawn(tb.peers[0], free, ball{})
	for _, p := range tb.peers[1:] {
		avatar := tb.spawn(p, handoff.Terms{}, ball{})
		p.game = func() { p.Touch(avatar, box) }
	}
	tb.Run(5 * time.Second)
	tb.told(tb.peers[0], box, "requested 0>1", "transferring 0>1", "transferred 0>1")
	tb.peers[1].game = nil
	tb.Run(time.Second)
	tb.agree(box, 2)
}

func TestTheHostStoresWhatNobodySimulates(t *testing.T) {
	tb := newTable(t, clean, 2)
	host, b := tb.peers[0], tb.peers[1]
	host.Play(nil, nil, nil) // a game that knows nothing of balls
	e := tb.spawn(b, free, ball{X: 7, Plan: "wait"})
	tb.ok(b.Release(e))
	tb.Run(time.Second)
	tb.ok(b.Close())
	late := tb.join(p2p.Options{})
	tb.Run(2 * time.Second)
	tb.ok(late.Request(e))
	tb.Run(time.Second)
	if tb.agree(e, 2, host, late); late.ball(e) != (ball{X: 7, Plan: "wait"}) {
		t.Errorf("it came back as %+v", late.ball(e))
	}
}

func TestAThousandMoveAtOnceOnTheDefaultBudget(t *testing.T) {
	tb := newTable(t, clean, 3)
	var all []replica.Entity
	for i := range 1000 {
		all = append(all, must(tb.peers[0].Spawn(replica.Spawn{}, free)))
		tb.ok(balls.Set(tb.peers[0].w, all[i], ball{X: float64(i * i % 977)}))
	}
	tb.Run(2 * time.Second)
	tb.ok(tb.peers[1].Request(all...))
	tb.Run(500 * ms)
	for _, e := range all {
		tb.agree(e, 1)
	}
}

func TestAGrantThatCrossesTheFinishIsDespawned(t *testing.T) {
	tb := newTable(t, clean, 3)
	a, b := tb.peers[1], tb.peers[2]
	e := tb.spawn(a, free, ball{})
	tb.ok(b.Request(e))
	tb.Run(20 * ms)
	tb.Shape(a.Peer, b.Peer, p2p.Conditions{Delay: 2 * time.Second})
	tb.Shape(a.Peer, nil, p2p.Conditions{Delay: 2 * time.Second})
	tb.Shape(tb.peers[0].Peer, b.Peer, p2p.Conditions{Delay: 20 * ms})
	tb.ok(a.Peer.Finish(0))
	tb.Run(6 * time.Second)
	tb.agree(e, -1)
}
