package path

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/simnet"
)

// A link that turns direct stops sending its names, so the first may come only once it has failed.
func TestLateNamesAreNoMove(t *testing.T) {
	w := newWorld(t, 1, fair)
	a, b := w.add(simnet.PortRestricted), w.add(simnet.PortRestricted)
	w.start()
	w.await(a, b, Direct, 2*time.Second)
	w.Run(2 * time.Second)
	a.links[0].holes.told = false
	w.shapeBoth(a.machine, b.machine, dead)
	w.await(a, b, Relay, 2*time.Second)
	w.Run(3 * time.Second)
	w.wantReason(a, b, DirectFailed)
}

// Without the relay, our punches at the new address are all that the mover hears. They must not pass
// for a sign that the old one works.
func TestAMoveIsFollowedThoughTheNodeDies(t *testing.T) {
	for mover := range 2 {
		for dies := 200 * ms; dies < 800*ms; dies += 50 * ms {
			w, a, b := match(t, 1, fair, simnet.PortRestricted, simnet.PortRestricted)
			w.peers[mover].machine.Renumber()
			w.Run(dies)
			w.node.Remove()
			w.Run(3 * time.Second)
			if gap := w.Now() - min(a.lastGot, b.lastGot); gap > 2*tick {
				t.Errorf("peer %d moved, the node died %v later, and nothing has come for %v", mover, dies, gap)
			}
		}
	}
}
