//go:build linux && !race

package integration

import (
	"testing"

	"github.com/tandem/tandem/integration/internal/lab"
)

// A cloud's server knows only its private address, and the node is told no other.
func TestLabNodeBehindOneToOneNAT(t *testing.T) {
	t.Parallel()
	for name, pair := range map[string][2]lab.NAT{
		"direct":       {lab.PortRestricted, lab.PortRestricted},
		"relay":        {lab.Symmetric, lab.Symmetric},
		"relay by TCP": {lab.PortRestricted, lab.UDPBlocked},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := &world{Lab: lab.New(t), t: t}
			w.node = w.behind(lab.OneToOne)
			_, w.process = startNodeOn(t, w.node)
			w.address = nodeAt(w.node.Public)
			playPair(w, pair[0], pair[1])
		})
	}
}
