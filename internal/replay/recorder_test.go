package replay

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/lockstep"
)

var header = Header{Game: "test/1", Rules: StoredRules{
	Players: 2, MinPlayers: 2, TickRate: 60, LoadTimeout: time.Second, Topology: "auto", AbsentAfter: time.Second, Timeout: time.Second,
}}

type disk struct {
	io.Writer
	sync func()
}

func (d disk) Close() error { return nil }

func (d disk) Sync() error {
	if d.sync != nil {
		d.sync()
	}
	return nil
}

// play steps the frames from first up to end with one input, and commits them.
func play(r *Recorder, first, end int, input []byte) {
	step := lockstep.Step{Inputs: [][]byte{input, nil}}
	for step.Frame = first; step.Frame < end; step.Frame++ {
		r.Step(&step)
		r.Saved(step.Frame+1, uint64(step.Frame))
		r.Commit(step.Frame - 5)
	}
	r.Commit(end)
}

func TestALaterStateOverrulesWhatWasWritten(t *testing.T) {
	var file bytes.Buffer
	r := NewRecorder(disk{Writer: &file}, header)
	r.Begin(&Start{})
	play(r, 0, 8, []byte{})
	r.Begin(&Start{Frame: 6})
	play(r, 6, 9, []byte{1})
	r.Begin(&Start{Frame: 4, WrongFrom: new(3), State: []byte("a\nb")})
	play(r, 4, 5, []byte{2})
	r.Begin(&Start{Frame: 7}) // never final
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	step := func(frame int, input []byte, checked bool) Entry {
		return Entry{Step: lockstep.Step{Frame: frame, Inputs: [][]byte{input, nil}}, Sum: uint64(frame), Checked: checked}
	}
	want := []Entry{
		{Start: &Start{State: []byte{}}}, step(0, []byte{}, true), step(1, []byte{}, true), step(2, []byte{}, false), step(3, []byte{}, false),
		{Start: &Start{Frame: 4, WrongFrom: new(3), State: []byte("a\nb")}}, step(4, []byte{2}, true),
	}
	if _, got, err := entries(t, file.Bytes()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCommandsAreStored(t *testing.T) {
	var file bytes.Buffer
	r := NewRecorder(disk{Writer: &file}, header)
	r.Begin(&Start{})
	step := lockstep.Step{Inputs: [][]byte{{1}, nil}}
	r.Step(&step) // before the frame was settled
	step.Commands = []lockstep.Command{{Seat: 0, Data: []byte("buy")}, {Seat: 1, Data: make([]byte, 40_000)}}
	r.Step(&step)
	r.Commit(1)
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	if _, got, err := entries(t, file.Bytes()); err != nil || len(got) != 2 || !reflect.DeepEqual(got[1].Step, step) {
		t.Errorf("got %d entries, %v", len(got), err)
	}
}

func TestACrashCostsUnderASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			file   bytes.Buffer
			mu     sync.Mutex
			synced []byte
		)
		r := NewRecorder(disk{&file, func() {
			mu.Lock()
			defer mu.Unlock()
			synced = bytes.Clone(file.Bytes())
		}}, header)
		defer r.Close()
		r.Begin(&Start{})
		r.Commit(0)
		synctest.Wait()
		play(r, 0, 7, nil)
		time.Sleep(time.Second)
		mu.Lock()
		defer mu.Unlock()
		if got, _, err := entries(t, synced); err != nil || !got.Cut || got.Matches[0].Steps != 7 {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func TestADiskThatHangsHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hang := make(chan struct{})
		defer close(hang)
		r := NewRecorder(disk{io.Discard, func() { <-hang }}, header)
		synctest.Wait()
		r.Begin(&Start{})
		play(r, 0, maxBacklog/lockstep.MaxInput, make([]byte, lockstep.MaxInput))
		if err := r.Err(); !errors.Is(err, errSlowDisk) || !errors.Is(r.Close(), errSlowDisk) {
			t.Error(err)
		}
	})
}

func TestSteadyRecordingDoesNotAllocate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRecorder(disk{Writer: io.Discard}, header)
		r.Begin(&Start{})
		frame, input := 0, []byte{1, 2, 3, 4}
		second := func() {
			play(r, frame, frame+60, input)
			frame += 60
			time.Sleep(flushEvery)
			synctest.Wait()
		}
		for range 4 {
			second()
		}
		if n := testing.AllocsPerRun(50, second); n != 0 || r.Close() != nil {
			t.Errorf("%v allocations in 60 frames; %v", n, r.Err())
		}
	})
}
