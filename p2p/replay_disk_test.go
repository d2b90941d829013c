package p2p

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/p2p/internal/match"
)

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }
func (fullDisk) Sync() error               { return nil }
func (fullDisk) Close() error              { return nil }

func TestMatchOutlivesItsDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room, err := Local(Options{}, Rules{})
		if err != nil {
			t.Fatal(err)
		}
		recording := record(room.match.(*match.Match), Options{Record: "a.replay"}, fullDisk{})
		room.match = recording
		game, failures := new(referee.Referee).NewGame(), 0
		for game.Frame() < 100 && room.Wait(t.Context()) == nil {
			tick, err := room.Advance(game, nil)
			if err != nil {
				t.Fatal(err)
			}
			for _, e := range tick.Events {
				if e.Type == RecordingFailed && strings.Contains(e.Text, "no space left") {
					failures++
				}
			}
		}
		if err := errors.Join(room.Close(), recording.close()); err == nil || failures != 1 || game.Frame() != 100 {
			t.Errorf("%d failures by frame %d, and then %v", failures, game.Frame(), err)
		}
	})
}
