package sidecar

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/rpc"
	"github.com/tandem/tandem/p2p"
)

// streams are a game's ends of a side-car whose output takes no byte until the test reads it.
type streams struct {
	calls   *io.PipeWriter
	answers *io.PipeReader
	served  chan error
}

func serveUnread(t *testing.T, config rpc.Config) streams {
	in, calls := io.Pipe()
	answers, out := io.Pipe()
	s := streams{calls, answers, make(chan error, 1)}
	go func() {
		s.served <- Serve(t.Context(), in, out, config)
		in.Close()
		out.Close()
	}()
	t.Cleanup(func() {
		calls.Close()
		answers.Close()
	})
	return s
}

// sendAndClose writes a line so many times, and then ends the calls. It does not wait for either.
func (s streams) sendAndClose(line string, times int) {
	go func() {
		_, _ = io.WriteString(s.calls, strings.Repeat(line+"\n", times)) // The side-car may end first.
		s.calls.Close()
	}()
}

func (s streams) endsWithin(t *testing.T, limit time.Duration) error {
	t.Helper()
	select {
	case err := <-s.served:
		return err
	case <-time.After(limit):
		t.Fatalf("the side-car still runs after %v", limit)
		return nil
	}
}

// slowReader takes 4 KiB at a time, after a pause. Its tests run on synctest's clock.
type slowReader struct {
	io.Reader
	pause time.Duration
}

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(r.pause)
	return r.Reader.Read(p[:min(len(p), 4096)])
}

func countLines(r io.Reader) int {
	text, _ := io.ReadAll(r) // The count shows a failure.
	return strings.Count(string(text), "\n")
}

func TestTheEndOfTheCallsIsSeenBehindUnreadAnswers(t *testing.T) {
	for _, calls := range []int{1, 50_000} {
		synctest.Test(t, func(t *testing.T) {
			s := serveUnread(t, rpc.Config{})
			s.sendAndClose(message("1", "hello", "{}"), calls)
			if err := s.endsWithin(t, 5*time.Second); err != nil {
				t.Errorf("after %d calls: %v", calls, err)
			}
		})
	}
}

func TestASlowReaderThatHasClosedTheCallsGetsItsAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serveUnread(t, rpc.Config{})
		s.sendAndClose(message("1", "rpc.discover", "{}"), 10)
		if got := countLines(slowReader{s.answers, 100 * time.Millisecond}); got != 10 {
			t.Errorf("%d answers came", got)
		}
	})
}

func TestASlowReaderCannotKeepTheSidecarForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serveUnread(t, rpc.Config{})
		s.sendAndClose(message("1", "hello", "{}"), 1000)
		began := time.Now()
		countLines(slowReader{s.answers, time.Second})
		if took := time.Since(began); took < 30*time.Second || took > 32*time.Second {
			t.Errorf("it ended after %v", took)
		}
	})
}

func TestAGameThatPausesWithTheCallsOpenLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const calls = 5000
		s := serveUnread(t, rpc.Config{})
		go func() {
			_, _ = io.WriteString(s.calls, strings.Repeat(message("1", "hello", "{}")+"\n", calls)) // The answers show a failure.
		}()
		time.Sleep(10 * time.Minute)
		answers := bufio.NewScanner(s.answers)
		for i := range calls {
			if !answers.Scan() || !strings.Contains(answers.Text(), `"features"`) {
				t.Fatalf("answer %d is %q", i, answers.Text())
			}
		}
	})
}

func TestARoomIsLeftThoughItsEntryIsUnread(t *testing.T) {
	t.Parallel()
	rooms := make(chan *p2p.Room, 2)
	s := serveUnread(t, rpc.Config{
		Watch: func(room *p2p.Room) { rooms <- room },
		Host:  func(_ context.Context, o p2p.Options, r p2p.Rules) (*p2p.Room, error) { return p2p.Local(o, r) },
	})
	if _, err := io.WriteString(s.calls, message("1", "host", `{"game":"test/1","players":1}`)+"\n"); err != nil {
		t.Fatal(err)
	}
	room := <-rooms
	s.calls.Close()
	if err := s.endsWithin(t, 20*time.Second); err != nil {
		t.Error(err)
	}
	if err := room.SetReady(true); !errors.Is(err, p2p.ErrClosed) {
		t.Errorf("the room is still open: %v", err)
	}
}

func TestClosingTheCallsAnswersASearchForRooms(t *testing.T) {
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	s := serveUnread(t, rpc.Config{Options: p2p.Options{Listen: "127.0.0.1:0", Rendezvous: silent.LocalAddr().String()}})
	s.sendAndClose(message("1", "rooms", `{"game":"test/1"}`), 1)
	if got, _ := io.ReadAll(s.answers); !strings.Contains(string(got), `"reason":"cancelled"`) {
		t.Errorf("the answer is %q", got)
	}
}
