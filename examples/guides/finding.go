package guides

import (
	"context"

	"github.com/tandem/tandem/p2p"
)

// findOrHost joins a public room for beginners, or opens one if none has a free seat.
func findOrHost(ctx context.Context, options p2p.Options) (*p2p.Room, error) {
	tags := []string{"beginners"}
	page, err := p2p.Rooms(ctx, options, p2p.Query{Tags: tags})
	if err != nil {
		return nil, err
	}
	for _, listed := range page.Rooms {
		if listed.Players < listed.Seats && !listed.Password {
			if room, err := p2p.Join(ctx, options, listed.Code); err == nil {
				return room, nil
			}
		}
	}
	return p2p.Host(ctx, options, p2p.Rules{Players: 2, Public: true, Title: "All welcome", Tags: tags})
}
