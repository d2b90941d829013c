package guides

import (
	"context"

	"github.com/tandem/tandem/p2p"
)

// serve runs a dedicated host for up to 64 players. It has no seat, and passes everyone's entities on.
func serve(ctx context.Context, options p2p.Options, publish func(code string)) error {
	options.Seats = p2p.None
	room, err := p2p.Host(ctx, options, p2p.Rules{Players: 64, MinPlayers: 1, NoRollback: true, Topology: p2p.Served})
	if err != nil {
		return err
	}
	defer room.Close()
	publish(room.Code())
	for err == nil && room.Wait(ctx) == nil {
		_, err = room.Advance(nil)
	}
	return err
}
