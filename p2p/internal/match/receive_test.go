package match

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/path"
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
