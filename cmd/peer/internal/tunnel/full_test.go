//go:build !race

package tunnel

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/tandem/tandem/p2p"
)

// Under the race detector, one process is too slow for the 496 links of a full room.
func TestAFullTunnel(t *testing.T) {
	r := newRig(t)
	program := listen(t, 0)
	sources := map[netip.AddrPort]bool{}
	for range MaxGuests {
		_, mouth := r.join()
		sources[r.exchange(program, mouth, 1)] = true
	}
	if err := r.tryJoin(local).stop(); !errors.Is(err, p2p.ErrRoomFull) || len(sources) != MaxGuests {
		t.Errorf("there are %d sources, and one more guest got %v", len(sources), err)
	}
}
