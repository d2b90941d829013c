package replica

import (
	"cmp"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica/internal/conduit"
)

// A spectator with a delay has two worlds. The live one talks to the other peers, and reports each
// structure message and packet of values that it takes. The game's world is fed those later, in the
// same order, and so decodes them alike. It sends nothing: the game's messages and its own entities go
// to the live one.

// outlet is the world that sends what the game does to this one.
func (w *World) outlet() *World { return cmp.Or(w.live, w) }

// home is the world that holds an entity.
func (w *World) home(id Entity) *World {
	if w.live != nil && uint32(id>>32) == w.self.Space {
		return w.live
	}
	return w
}

// Tap implements custody.Keeper.
func (k keeper) Tap(f func(custody.Intake)) { k.tap = f }

// Trail implements custody.Keeper.
func (k keeper) Trail(live any) { k.live = live.(*World) }

func (w *World) tapStructure(l *link, message []byte) {
	if w.tap != nil {
		w.tap(custody.Intake{At: w.arrived, Peer: l.Number, Structure: message})
	}
}

func (w *World) tapValues(l *link, a conduit.Arrival) {
	if w.tap != nil {
		w.tap(custody.Intake{At: w.arrived, Peer: l.Number, Values: slices.Clone(a.Tail), Seq: a.Seq, Horizon: a.Horizon, Floor: l.floor.floor})
	}
}

// tapToken reports the host's word on a token, by which the structure that follows is judged.
func (w *World) tapToken(group custody.Name, t custody.Token) {
	if w.tap != nil {
		w.tap(custody.Intake{At: w.now, Group: group, Token: t})
	}
}

func (w *World) tapMessages() {
	if w.tap != nil {
		for _, m := range w.news.messages {
			w.tap(custody.Intake{At: w.now, Peer: m.From, Message: m})
		}
	}
}

// Feed implements custody.Keeper.
func (k keeper) Feed(now time.Duration, in custody.Intake) {
	k.arrived = now
	switch l := k.link(in.Peer); {
	case in.Message != nil:
		k.news.messages = append(k.news.messages, in.Message.(Message))
	case in.Group != 0:
		k.Learn(in.Group, in.Token)
	case l == nil:
	case in.Values != nil:
		l.floor = horizonFloor{floor: in.Floor, next: in.Floor}
		k.takeValues(l, conduit.Arrival{Seq: in.Seq, Horizon: in.Horizon, Tail: in.Values})
	default:
		l.applied++
		k.takeMessage(l, in.Structure)
	}
}
