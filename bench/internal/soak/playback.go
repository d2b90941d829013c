package soak

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/p2p"
)

// recorded makes the first few players of some seeds record, and keep a look-back.
func (r *run) recorded(options p2p.Options) p2p.Options {
	options.Record, options.Files, options.LookBack = "", nil, 0
	if r.records && (len(r.players) < 2 || len(r.players)%3 == 0) {
		options.Record, options.Files, options.LookBack = "replay", new(p2p.MemoryFiles), 2*time.Second
	}
	return options
}

// checkPlaybacks closes the rooms that have recorded, and plays their look-backs and their files.
func (r *run) checkPlaybacks() {
	for _, p := range r.players {
		p.Loop(nil)
	}
	for _, p := range r.players {
		if p.options.Record == "" {
			continue
		}
		past, err := p.LookBack(time.Second)
		_ = p.Close() // the others no longer answer
		if err == nil {
			r.fail(p, r.playBack(p, past, false))
		}
		if p.killed { // how much of its file has been written depends on the wall clock
			continue
		}
		room, err := p2p.Replay(p.options.Record, p.options)
		if err == nil {
			err = r.playBack(p, room, true)
		}
		r.fail(p, err)
	}
}

// viewer is a game that plays a replay.
type viewer struct {
	*referee.Game
	room   *p2p.Room
	tick   p2p.Tick
	flawed bool
}

// Load makes the referee's game forget which frames it has stepped.
func (v *viewer) Load(state []byte) error {
	v.Reset()
	return v.Game.Load(state)
}

type summingViewer struct{ *viewer }

func (v summingViewer) StateChecksum() uint64 { return referee.Summing{Game: v.Game}.StateChecksum() }

func (v *viewer) advance(summing bool) (err error) {
	var game p2p.Game = v
	if summing {
		game = summingViewer{v}
	}
	v.tick, err = v.room.Advance(game)
	for _, e := range v.tick.Events {
		switch {
		case e.Type == p2p.Loading:
			err = cmp.Or(err, v.room.Loaded())
		case e.Type == p2p.Desync && !v.flawed, e.Type == p2p.Dismissed && e.Reason != "replay_ended":
			err = fmt.Errorf("its replay gave %+v", e)
		}
	}
	return err
}

// view is the game's state and a sum of its beacons.
func (v *viewer) view() []byte {
	sum := 0
	for e, b := range beacons.All(v.room.World()) {
		sum += int(e%1009) * int(b.Count+b.Check)
	}
	return fmt.Append(v.Save(nil), v.tick.Frame, sum)
}

// playBack plays a replay a frame at a time, and then seeks back to some of the frames.
func (r *run) playBack(p *player, room *p2p.Room, whole bool) error {
	defer room.Close()
	v := &viewer{Game: new(referee.Referee).NewGame(), room: room, flawed: r.flawed}
	v.Padding = r.padding
	type stop struct {
		match, frame int
		view         []byte
	}
	var stops []stop
	messages := 0
	for calls := 0; v.tick.Status != p2p.Ended; calls++ {
		if v.tick.Status != p2p.Waiting {
			_ = room.SingleStep() // it fails only in a live room
		}
		was := v.tick.Frame
		if err := v.advance(r.summing); err != nil {
			return err
		}
		messages += v.tick.Messages
		if n := len(stops); n > 0 && v.tick.Frame == was && v.tick.Status == p2p.Paused && stops[n-1].frame == was {
			stops = stops[:n-1] // a repair has replaced that state
		} else if calls%211 == 20 && v.tick.Status == p2p.Paused {
			stops = append(stops, stop{room.Lobby().Match, v.tick.Frame, v.view()})
		}
	}
	// Those that came after its last match are left out.
	if whole && (messages > p.messages || p.tick.Status == p2p.Playing && messages != p.messages) {
		return fmt.Errorf("it had %d messages, and its replay has %d", p.messages, messages)
	}
	for _, s := range stops {
		err := room.SeekMatch(s.match, s.frame)
		for first := true; err == nil && (first || v.tick.Status != p2p.Paused); first = false {
			err = v.advance(r.summing)
		}
		if err != nil || !bytes.Equal(v.view(), s.view) {
			return fmt.Errorf("a seek to frame %d of match %d led to another state: %w", s.frame, s.match, err)
		}
	}
	return nil
}
