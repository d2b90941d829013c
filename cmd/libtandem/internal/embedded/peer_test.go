package embedded

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/rpc"
	"github.com/tandem/tandem/p2p"
)

const hello, host = `{"jsonrpc":"2.0","id":1,"method":"hello"}`, `{"jsonrpc":"2.0","id":1,"method":"host","params":{"game":"g/1","players":1}}`

func open(t *testing.T, base rpc.Config) *Peer {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	p, failure := New([]string{"--listen", "127.0.0.1:0"}, base)
	if failure != nil {
		t.Fatal(failure)
	}
	return p
}

func ask(p *Peer, line string) (answer string, _ *Error) {
	failure := p.Do(func() *Error {
		if failure := p.Send([]byte(line)); failure != nil {
			return failure
		}
		got, failure := p.Receive(time.Minute)
		answer = string(got)
		return failure
	})
	return answer, failure
}

func TestAPanicInTheBackgroundBecomesAnError(t *testing.T) {
	var peers Handles[struct{}]
	guard.Handle(peers.CrashAll)
	p := open(t, rpc.Config{Host: func(context.Context, p2p.Options, p2p.Rules) (*p2p.Room, error) { panic("a fault") }})
	_, _ = peers.Add(p, struct{}{})
	for _, line := range []string{host, hello} {
		if _, failure := ask(p, line); failure == nil || failure.Reason != Panicked || !strings.Contains(failure.Message, "a fault") {
			t.Errorf("got %v", failure)
		}
	}
	if line := p.Log.Next(); !strings.Contains(string(line), "peer_test.go") {
		t.Errorf("the log has no stack: %s", line)
	}
	p.Close(0)
	if answer, failure := ask(open(t, rpc.Config{}), hello); failure != nil || !strings.Contains(answer, "features") {
		t.Errorf("the next peer gives %s and %v", answer, failure)
	}
}

func TestClosingLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	p := open(t, rpc.Config{})
	if answer, failure := ask(p, host); failure != nil || !strings.Contains(answer, "code") {
		t.Fatalf("got %s and %v", answer, failure)
	}
	if first, second := p.Close(time.Minute), p.Close(0); first != nil || second == nil {
		t.Errorf("closing it twice gives %v and %v", first, second)
	}
	if _, failure := ask(p, hello); failure == nil || failure.Reason != BadHandle {
		t.Errorf("after Close: %v", failure)
	}
}

func TestWhatIsUnreadIsBounded(t *testing.T) {
	p := open(t, rpc.Config{})
	for i := range maxAnswers + 1 {
		if failure := p.Send([]byte(hello)); (failure != nil) != (i == maxAnswers) {
			t.Fatalf("call %d: %v", i, failure)
		}
		fmt.Fprintln(&p.Log, "line")
	}
	var lines []string
	for line := p.Log.Next(); line != nil; line = p.Log.Next() {
		lines = append(lines, string(line))
	}
	if len(lines) != maxLogLines+1 || !strings.HasSuffix(lines[maxLogLines], fmt.Sprint("dropped_lines=", maxAnswers+1-maxLogLines)) {
		t.Errorf("the log has %d lines, and ends with %s", len(lines), lines[len(lines)-1])
	}
}
