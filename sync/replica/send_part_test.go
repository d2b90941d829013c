package replica

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// define writes what a receiver lacks, and returns the first operation of that, or -1.
func define(df *definer, l *link) int {
	var out wire.BitWriter
	df.writeReviews(&out, l, &definitionCoder{})
	if out.Len() == 0 {
		return -1
	}
	in := wire.ReadBits(out.Finish())
	return in.Uint(0)
}

func TestOutboxOwesAChangeOnlyToWhoSeesIt(t *testing.T) {
	b, l := testBasics()
	ob := &outbox{relevance: relevance{basics: b}}
	ob.open(l)
	shown, hidden := addPoint(b, 0, 0), addPoint(b, 0, 0)
	hidden.group.Deny = []int{1}
	ob.takeSlot(shown)
	ob.takeSlot(hidden)
	define(&definer{basics: b, outbox: ob}, l)
	ob.record()
	want(t, "the one that it sees", l.out.dirty.has(shown.slot), true)
	want(t, "the hidden one", l.out.dirty.has(hidden.slot), false)

	ob.freeSlot(shown, viewEnded)
	ob.freeSlot(hidden, viewEnded)
	want(t, "memory that is counted", ob.ownBytes, 0)
}

func TestDefinerSaysEachThingOnce(t *testing.T) {
	b, l := testBasics()
	df := &definer{basics: b, outbox: &outbox{relevance: relevance{basics: b}}}
	df.outbox.open(l)
	e := addPoint(b, 0, 0)
	df.outbox.takeSlot(e)
	want(t, "after the spawn", define(df, l), opDefine)
	df.outbox.reviewAll(e)
	want(t, "with no change", define(df, l), -1)

	df.outbox.freeSlot(e, viewPassed)
	df.outbox.takeSlot(e) // as a draft does
	df.outbox.record()
	l.out.view(e.slot).acked = 0
	want(t, "after it was passed on and claimed", define(df, l), opDrop)
}

func TestPastValuesAgreeWithAHistory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var past pastValues
	var model history
	for tick := 1; tick < 5000; tick += 1 + random.IntN(8)/7*random.IntN(9) {
		keep := tick - 3 - random.IntN(40)
		if random.IntN(200) == 0 {
			past.reset()
			model.count = 0
		}
		v := codec.Value{Ints: []int32{int32(tick), 7}, Blobs: []string{strconv.Itoa(tick)}}
		past.keepFrom(keep)
		past.add(tick, v)
		model.keepFrom(keep)
		model.add(tick, 0, v)
		want(t, "the oldest tick", past.oldest(), model.at(0).Tick)
		for asked := tick - 50; asked <= tick+1; asked++ {
			i := model.before(asked)
			if past.before(asked) != i || i >= 0 && (past.tick(i) != model.at(i).Tick || !equal(past.value(i), model.at(i).Value)) {
				t.Fatalf("in tick %d, the samples of tick %d differ", tick, asked)
			}
		}
	}
}

func TestOutboxExpectsEntitiesInTheLastTicksOrder(t *testing.T) {
	b, l := testBasics()
	ob := &outbox{relevance: relevance{basics: b}}
	ob.open(l)
	first, second, third := addPoint(b, 0, 0), addPoint(b, 0, 0), addPoint(b, 0, 0)
	for _, e := range []*entity{first, second, third} {
		ob.takeSlot(e)
	}
	ob.record()
	want(t, "one out of turn", ob.expected(second.id), nil)
	want(t, "the first", ob.expected(first.id), first)
	ob.freeSlot(second, viewEnded)
	want(t, "one that has been despawned", ob.expected(second.id), nil)
	ob.summaries.next++
	want(t, "the last", ob.expected(third.id), third)
	ob.expectAfter(first)
	want(t, "the place after the first", ob.summaries.next, 1)
}

func TestAGroundIsSentOnlyWhereItPays(t *testing.T) {
	var hint wire.BitWriter
	hint.Bits(2, 2)
	hint.Int(-90, 8)
	hint.Int(100, 8)
	hint.Bits(0, 10)
	sv := surveyor{best: ground{codec.ReadGround(new(wire.ReadBits(hint.Finish()))), 3}, saving: 5}
	want(t, "for many records", sv.groundFor(50), sv.best)
	want(t, "for a few", sv.groundFor(5), ground{})
	sv.saving = 0.2
	want(t, "if the saving may be chance", sv.groundFor(5000), ground{})

	hint.Reset()
	sv.best.write(&hint)
	want(t, "what is read", readGround(new(wire.ReadBits(hint.Finish()))), sv.best)
}

func TestPackerRepeatsAValueUntilItIsKept(t *testing.T) {
	b, l := testBasics()
	ob := &outbox{relevance: relevance{basics: b}}
	pk := &packer{basics: b, outbox: ob, send: func(int, []byte) {}}
	ob.open(l)
	e := addPoint(b, 0, 0)
	ob.takeSlot(e)
	ob.record()
	define(&definer{basics: b, outbox: ob}, l)
	l.out.view(e.slot).defined = 0 // it has arrived
	tick := func() uint64 {
		before := b.stats.Records
		b.clock.tick++
		ob.record()
		pk.begin()
		pk.sendPackets(time.Duration(b.clock.tick)*b.clock.period, l, nil)
		return b.stats.Records - before
	}
	assign(&e.value, pointAt(5))
	ob.touch(e, codec.Public)
	want(t, "records of the change", tick(), 1)
	want(t, "records with no answer", tick(), 1)
	l.out.outcome(0, true)
	l.out.outcome(0, true)
	want(t, "records once both are kept", tick(), 0)
}
