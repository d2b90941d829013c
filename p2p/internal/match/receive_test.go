package match

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// Each side would otherwise wait for good for the other, which plays a match of its own.
func TestTheInputsOfAFounderThatWeHaveNotFollowedAreNoSignOfLife(t *testing.T) {
	host, _ := pair(&void{}, true)
	counts := func(now time.Duration) bool {
		host.Deliver(now, path.Delivery{From: 2, Channel: control.InputChannel, Payload: []byte{1, 0, 0}})
		return host.monitor.Member(2).LastPacket() == now
	}
	if !counts(time.Millisecond) {
		t.Fatal("a member's inputs do not count")
	}
	founder := control.Sender{Lineage: 7}
	host.Message(2*time.Millisecond, 2, founder.Encode(control.Message{Welcome: &control.Welcome{}}))
	if counts(3 * time.Millisecond) {
		t.Error("a founder's inputs count")
	}
}

func TestAFounderIsFollowedThoughItKnowsOfASeatThatWeDoNot(t *testing.T) {
	host, guest := pairIn(3, &void{}, true)
	ahead, err := host.room.Apply(roster.Command{AddSeat: &roster.AddSeat{ID: 2, Have: 1}})
	if err != nil {
		t.Fatal(err)
	}
	if err := host.found(ahead.Refound(roster.Refounding{Lineage: 7, Founder: 1})); err != nil {
		t.Fatal(err)
	}
	snapshot, err := host.room.Log.Snapshot()
	guest.Message(time.Minute, 1, host.out.Encode(control.Message{Welcome: &control.Welcome{Log: snapshot}}))
	if err != nil || guest.room.Lineage != 7 || guest.room.Self.Seats.Len() != 2 {
		t.Errorf("the guest has seats %b in lineage %d: %v", guest.room.Self.Seats, guest.room.Lineage, err)
	}
}
