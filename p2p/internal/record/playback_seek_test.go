package record

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

func TestASeekKeepsApartTwoMatchesOfOneNumber(t *testing.T) {
	const step = "\x02a\x00\x00\x00\x00"
	// Each state is one letter, which no step changes.
	match := func(state string, frames int) string {
		return fmt.Sprintf("S{\"players\":[{\"seat\":1}]}\n%s|F\x00%s|D%c|", state, strings.Repeat(step, frames), frames)
	}
	rules := replay.StoredRules{
		Players: 2, MinPlayers: 1, TickRate: 10, LoadTimeout: time.Minute, Topology: roster.Auto, AbsentAfter: time.Second, Timeout: time.Second,
	}
	file := framed(replay.Header{Rules: rules}, []byte(match("x", 100)+match("y", 120)+"E"))
	reader, err := replay.Open(fstest.MapFS{"file": {Data: file}}, "file")
	if err != nil {
		t.Fatal(err)
	}
	p := NewPlayback(reader, 1)
	byNumber := func(frame int) error { return p.SeekMatch(0, frame) }
	var now time.Duration
	var state []byte
	for _, c := range []struct {
		seek  func(frame int) error
		frame int
		state string
	}{{p.Seek, 90, "x"}, {byNumber, 110, "y"}, {p.Seek, 5, "y"}, {p.Seek, 90, "y"}, {byNumber, 90, "x"}} {
		err := c.seek(c.frame)
		for ; err == nil && p.goal != nil && now < time.Minute; now += time.Second {
			var tick game.Tick
			err = p.Advance(now, nil, &tick)
			for _, r := range tick.Requests {
				switch r.Do {
				case lockstep.DoLoad:
					state = r.State
				case lockstep.DoSave:
					err = p.Saved(r.Frame, 0)
				case lockstep.DoShare:
					err = p.Shared(now, r.Frame, state)
				}
			}
		}
		if err != nil || p.frame != c.frame || string(state) != c.state {
			t.Fatalf("a seek to frame %d of %q got to frame %d of %q: %v", c.frame, c.state, p.frame, state, err)
		}
	}
}
