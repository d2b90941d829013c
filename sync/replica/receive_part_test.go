package replica

import (
	"testing"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

func testReceiver() (*receiver, *link) {
	b, l := testBasics()
	dr := &drawing{basics: b, lingering: lingering{byID: map[Entity]*remnant{}}}
	tk := &tokens{basics: b, drawing: dr}
	return &receiver{basics: b, drawing: dr, tokens: tk, copies: &copies{basics: b, drawing: dr, tokens: tk}}, l
}

func definitionOf(rc *receiver, id Entity, x int32) *definition {
	return &definition{id: id, group: id, controller: -1, shape: rc.store.shapeOf(1), value: pointAt(x)}
}

func TestReceiverKeepsACopyForAsLongAsItsStream(t *testing.T) {
	rc, l := testReceiver()
	const theirs, ours = 2<<32 | 1, 1<<32 | 1
	want(t, "a definition of our entity", rc.takeDefinition(l, 0, definitionOf(rc, ours, 7), &definitionCoder{}, 1), false)
	want(t, "one of its own", rc.takeDefinition(l, 0, definitionOf(rc, theirs, 7), &definitionCoder{}, 1), true)
	want(t, "the copy", xOf(rc.store.byID[theirs].value), 7)

	rc.loseStreams(l)
	want(t, "entities that are left", len(rc.store.all), 0)
	want(t, "memory that is counted", l.in.held.bytes, 0)
}

func TestUnpackerAppliesAllOfAPacketOrNone(t *testing.T) {
	rc, l := testReceiver()
	up := &unpacker{basics: rc.basics, drawing: rc.drawing, copies: rc.copies, receiver: rc}
	d := definitionOf(rc, 2<<32|1, 7)
	rc.takeDefinition(l, 0, d, &definitionCoder{}, 1)
	packet := func(slots int) conduit.Arrival {
		var out wire.BitWriter
		out.Bool(true)
		out.Bits(2, lowBits)
		out.Bits(0, lowBits)
		ground{}.write(&out)
		for slot := range slots {
			out.Uint(escape, 0)
			out.Bits(kindWhole, 2)
			out.Uint(slot, 8)
			d.shape.Encode(&out, codec.Public, codec.Sample{Tick: 2, Value: pointAt(8)}, nil)
		}
		return conduit.Arrival{Seq: 1, Tail: out.Finish()}
	}
	want(t, "a packet with a slot that is not defined", up.takeValues(l, packet(2)), false)
	want(t, "the copy after it", xOf(rc.store.byID[d.id].value), 7)
	want(t, "one without", up.takeValues(l, packet(1)), true)
	want(t, "the copy after that", xOf(rc.store.byID[d.id].value), 8)
}

func TestUnpackerIsNotMisledByALeapOfTheSendersTick(t *testing.T) {
	rc, l := testReceiver()
	up := &unpacker{basics: rc.basics, drawing: rc.drawing, copies: rc.copies, receiver: rc}
	d := definitionOf(rc, 2<<32|1, 7)
	rc.takeDefinition(l, 0, d, &definitionCoder{}, 1)
	packet := func(seq uint32, tick int) conduit.Arrival {
		var out wire.BitWriter
		if out.Bool(tick < nearTicks) {
			out.Bits(uint32(tick), lowBits)
		} else {
			out.Bits(uint32(tick), 32)
		}
		out.Bits(0, lowBits)
		ground{}.write(&out)
		out.Uint(escape, 0)
		out.Bits(kindWhole, 2)
		out.Uint(0, 8)
		d.shape.Encode(&out, codec.Public, codec.Sample{Tick: tick, Value: pointAt(int32(seq))}, nil)
		return conduit.Arrival{Seq: seq, Tail: out.Finish()}
	}
	rc.clock.noteTick(l, 900) // as by inputs that have overtaken the values
	up.takeValues(l, packet(1, 20))
	want(t, "the tick of values from before the leap", rc.store.byID[d.id].tick, 20)

	up.takeValues(l, packet(3, 901))
	up.takeValues(l, packet(2, 21))
	want(t, "the copy, after a packet that the leap has overtaken", xOf(rc.store.byID[d.id].value), 3)
	want(t, "the sender's tick", l.tick, 901)
	want(t, "malformed packets", rc.stats.Malformed, 0)
}

func TestCopiesTellEachEventOnce(t *testing.T) {
	rc, _ := testReceiver()
	e, next := addPoint(rc.basics, 1, 0), pointAt(0)
	for tick := 1; tick <= 2; tick++ {
		_ = points.layout.Push(next, 0, []byte("bang")) // there is room
		rc.copies.apply(e, codec.Sample{Tick: tick, Value: next})
		want(t, "events so far", len(rc.store.news.events), tick)
	}
}

// A final comes by the fastest way, and the host's definition under the same token may follow it.
func TestALeavingOwnersLastValuesOutlastItsEarlierDefinition(t *testing.T) {
	rc, l := testReceiver()
	rc.controls = &controls{basics: rc.basics}
	under := func(handoffs int, x int32) *definition {
		d := definitionOf(rc, 2<<32|1, x)
		d.terms = 1
		d.token = authority.Token{Epoch: authority.Epoch{Handoffs: handoffs}, Owner: authority.Holder{Peer: 1, Space: 2}}
		return d
	}
	rc.takeDefinition(l, 0, under(0, 7), &definitionCoder{}, 10)
	e := rc.store.byID[2<<32|1]
	rc.tokens.learn(e.group, under(2, 0).token)

	l.leaving = true
	rc.copies.takeFinalEvents(l, e, under(2, 9), 30)
	rc.takeDefinition(l, 0, under(2, 8), &definitionCoder{}, 20)
	want(t, "the copy", xOf(e.value), 9)
	want(t, "its tick", e.tick, 30)
	want(t, "its role", e.group.Role, authority.Copy)
}

// A final may overtake the first definition, from the host or an earlier owner, and the values that follow that.
func TestEventsThatCameAheadOfTheirEntityDoNotComeAgain(t *testing.T) {
	const id = 2<<32 | 1
	for i := range 8 {
		defined := i / 2 // how many of the final's three events the definition has
		rc, l := testReceiver()
		rc.controls = &controls{basics: rc.basics}
		with := func(events int) *definition {
			d := definitionOf(rc, id, 0)
			for i := range events {
				_ = points.layout.Push(d.value, 0, []byte{'a' + byte(i)}) // there is room
			}
			return d
		}
		l.leaving = i%2 == 0
		rc.copies.takeFinalEvents(l, nil, with(3), 30)
		rc.takeDefinition(l, 0, with(defined), &definitionCoder{}, 10)
		for events := defined; events <= 4; events++ {
			rc.copies.apply(rc.store.byID[id], codec.Sample{Tick: 20 + events, Value: with(events).value})
		}
		told := ""
		for _, event := range rc.store.news.events {
			told += string(event.Data)
			want(t, "missed events", event.Missed, 0)
		}
		want(t, "the events", told, "abcd")
	}
}

// A component that is removed sends its events in a final, and numbers them afresh if it is added again.
func TestEventsThatCameAheadHideNoneOfALaterRing(t *testing.T) {
	rc, l := testReceiver()
	for _, item := range []string{"old", "new"} {
		d := definitionOf(rc, 2<<32|1, 0)
		_ = points.layout.Push(d.value, 0, []byte(item)) // there is room
		if item == "old" {
			rc.copies.takeFinalEvents(l, nil, d, 30)
		} else {
			rc.takeDefinition(l, 0, d, &definitionCoder{}, 30)
		}
	}
	want(t, "events", len(rc.store.news.events), 2)
}
