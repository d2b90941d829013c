// Package launch is what the examples without rollback have in common: their command line, and
// their loop.
package launch

import (
	"context"
	"flag"
	"fmt"

	"github.com/tandem/tandem/p2p"
)

// Play hosts a room, or joins the one that the command line names. It calls update after each
// Advance, until that is done. A game without inputs has no pad.
func Play(options p2p.Options, players int, pad func() []byte, update func(*p2p.Room, p2p.Tick) (done bool, err error)) error {
	flag.StringVar(&options.Rendezvous, "rendezvous", "", "the node's HOST:PORT (default: run one here, for the LAN)")
	flag.StringVar(&options.Listen, "listen", "", "the local IP:PORT")
	flag.Parse()
	ctx := context.Background()
	var room *p2p.Room
	var err error
	if code := flag.Arg(0); code == "" {
		room, err = p2p.Host(ctx, options, p2p.Rules{Players: players, NoRollback: true})
	} else {
		room, err = p2p.Join(ctx, options, code)
	}
	if err != nil {
		return err
	}
	defer room.Close()
	fmt.Println("room", room.Code())
	for done := false; !done && err == nil; {
		var tick p2p.Tick
		err = room.Wait(ctx)
		if err == nil && pad == nil {
			tick, err = room.Advance(nil)
		} else if err == nil {
			tick, err = room.Advance(nil, pad())
		}
		if err == nil {
			done, err = update(room, tick)
		}
	}
	return err
}
