// Volley is a small action game for two, in a window, on Ebitengine and Tandem's rollback.
//
//	go run .                   # against a bot, over an emulated link
//	go run . -host             # prints an invitation
//	go run . INVITATION        # joins
//	go run . -replay FILE      # plays back what -record has written
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/tandem/tandem/examples/volley/court"
	"github.com/tandem/tandem/p2p"
)

var (
	host       = flag.Bool("host", false, "wait for a friend, in place of the bot")
	rendezvous = flag.String("rendezvous", "", "the node's HOST:PORT (default: run one here, for the LAN)")
	identity   = flag.String("identity", "", "a file for this player's key, with which it gets its seat back")
	ping       = flag.Duration("ping", 120*time.Millisecond, "the round trip to the bot")
	loss       = flag.Float64("loss", 0.03, "the share of packets to and from the bot that are lost")
	runAhead   = flag.Int("run-ahead", 2, "frames of input delay to hide")
	record     = flag.String("record", "", "write a replay to this new file")
	replay     = flag.String("replay", "", "play this file back")
	mute       = flag.Bool("mute", false, "play no sound, as on a machine that has none")
	auto       = flag.Bool("auto", false, "let a bot play for you too")
	screenshot = flag.String("screenshot", "", "save a PNG in the first break between points, or where a replay ends, and quit")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := play(); err != nil {
		log.Fatal(err)
	}
}

func play() (err error) {
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	room, err := enter(ctx, stop)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, room.Close()) }()
	w, err := newWindow(room)
	if err != nil {
		return err
	}
	ebiten.SetWindowTitle("Volley")
	ebiten.SetWindowSize(court.Width, screenHeight)
	ebiten.SetWindowResizingMode(ebiten.WindowResizingModeEnabled)
	ebiten.SetTPS(ebiten.SyncWithFPS) // the room keeps the tick, so Update runs once for each picture
	go w.keepUp(ctx)
	err = ebiten.RunGame(w)
	w.mu.Lock() // for good, so that keepUp leaves the room alone
	fmt.Printf("frame %d, score %d to %d, %d rollbacks, %d sounds\n",
		w.live.tick.Frame, w.live.Blobs[0].Score, w.live.Blobs[1].Score, room.Stats().Rollbacks, w.speaker.played)
	return err
}

// enter comes into a room. If it starts a bot, that calls stop when it fails.
func enter(ctx context.Context, stop context.CancelCauseFunc) (*p2p.Room, error) {
	options := p2p.Options{Game: court.Name, Rendezvous: *rendezvous, RunAhead: *runAhead, Record: *record, LookBack: killCam}
	if *identity != "" {
		key, err := p2p.LoadIdentity(*identity)
		if err != nil {
			return nil, err
		}
		options.Identity = key
	}
	switch {
	case *replay != "":
		return p2p.Replay(*replay, p2p.Options{Game: court.Name})
	case flag.NArg() > 0:
		return p2p.Join(ctx, options, flag.Arg(0))
	case !*host:
		options.Emulate = p2p.Conditions{Delay: *ping / 2, Jitter: *ping / 20, Loss: *loss}
		if *rendezvous == "" {
			options.Listen = "127.0.0.1:0"
		}
	}
	room, err := p2p.Host(ctx, options, p2p.Rules{Players: 2})
	if err != nil {
		return nil, err
	}
	if *host {
		fmt.Println("invitation:", room.Code())
		return room, nil
	}
	go func() {
		err := playBot(ctx, p2p.Options{Game: court.Name, Rendezvous: *rendezvous, Listen: options.Listen, Emulate: options.Emulate}, room.Code())
		stop(fmt.Errorf("the bot has stopped: %w", err))
	}()
	return room, nil
}

// playBot is a second peer, with a game and a socket of its own.
func playBot(ctx context.Context, options p2p.Options, code string) error {
	room, err := p2p.Join(ctx, options, code)
	if err != nil {
		return err
	}
	defer room.Close()
	var game court.Game
	var pad court.Pad
	for seat := room.Seats()[0]; err == nil; err = room.Wait(ctx) {
		court.Bot(&game.State, seat, &pad)
		tick, err := room.Advance(&game, pad.Input())
		if err != nil {
			return err
		}
		game.Effects.Update(tick) // it has no ears
		for _, e := range tick.Events {
			if e.Type == p2p.Finished {
				game = court.Game{}
			}
		}
	}
	return err
}
