package doctor

import (
	"context"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

func TestVersionsAreToldWithoutACredential(t *testing.T) {
	loopback := netip.MustParseAddrPort("127.0.0.1:0")
	n, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: loopback.String(), Admit: func(rendezvous.Applicant) error { return signalling.ErrNotAdmitted }})
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for _, tcp := range []bool{false, true} {
		if got, err := askNode(ctx, loopback, wire.Addr{AddrPort: n.Addr(), TCP: tcp}); !slices.Equal(got, signalling.Spoken) {
			t.Errorf("TCP %v: got %v, %v", tcp, got, err)
		}
	}
}
