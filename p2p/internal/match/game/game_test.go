package game_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/game"
	"github.com/tandem/tandem/p2p/internal/match/parttest"
)

func TestADelayLineShowsEachTickADelayLater(t *testing.T) {
	f := parttest.New(t, 2, 2)
	d := game.NewDelayLine(0, time.Second, f.Room.Roster, nil)
	var live game.View
	input := []byte{0}
	for frame := range 3 {
		input[0] = byte(frame)
		live.Tick.Started, live.Tick.Frame = true, frame+1
		live.Tick.Requests = []rollback.Request{{Do: rollback.DoStep, Step: rollback.Step{Frame: frame, Inputs: [][]byte{input}}}}
		d.Record(time.Duration(frame)*f.Room.Period, &live, f.Room.Roster, rollback.Digest{})
	}
	if tick := d.Advance(time.Second-1, &f.Room); tick.Started {
		t.Fatalf("too soon: %+v", tick)
	}
	if tick := d.Advance(time.Second, &f.Room); len(tick.Requests) != 1 || tick.Requests[0].Inputs[0][0] != 0 {
		t.Fatalf("first: %+v", tick)
	}
	if tick := d.Advance(2*time.Second, &f.Room); len(tick.Requests) != 2 || tick.Frame != 3 {
		t.Errorf("after a pause of the game's: %+v", tick)
	}
}

func TestNewSeatsComeLastAndAnEndIsToldOnce(t *testing.T) {
	f := parttest.New(t, 1, 1)
	var v game.View
	v.ShowSeats(0b100)
	v.ShowSeats(0b111)
	v.CloseMatch(&roster.Roster{Life: roster.Life{Playing: true, End: 70, Finish: 60}}, &f.Room, nil)
	v.CloseMatch(&roster.Roster{}, &f.Room, nil)
	err := v.CatchUp(0, &f.Room, &f.Events)
	if events := f.Events.Take(); err != nil || v.Behind() || len(events) != 1 || events[0].Frame != 60 || !slices.Equal(v.Seats, []int{2, 0, 1}) {
		t.Errorf("seats %v, events %+v: %v", v.Seats, events, err)
	}
}
