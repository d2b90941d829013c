package doctor

import (
	"context"
	"net/netip"
	"sync"

	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/wire"
)

// askVersions tries each way to the node at once, beside the survey. It gives the first answer, or
// nil once ctx has ended.
func askVersions(ctx context.Context, listen netip.AddrPort, targets []target) <-chan wire.Versions {
	ctx, answered := context.WithCancel(ctx)
	var (
		askers sync.WaitGroup
		once   sync.Once
		first  wire.Versions
	)
	for _, t := range targets {
		if !t.node {
			continue
		}
		askers.Go(func() {
			if versions, err := rendezvous.AskVersions(ctx, listen, t.addr); err == nil {
				once.Do(func() { first = versions })
				answered()
			}
		})
	}
	result := make(chan wire.Versions, 1)
	go func() {
		defer answered()
		askers.Wait()
		result <- first
	}()
	return result
}

// Mismatch returns an error that names both sides' versions, if the node has told us its own and
// none is ours.
func (r Report) Mismatch() error {
	if r.Versions == nil {
		return nil
	}
	return rendezvous.CheckVersions(r.Versions)
}
