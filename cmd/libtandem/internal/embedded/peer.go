package embedded

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"github.com/tandem/tandem/cmd/internal/connection"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/rpc"
)

const (
	// A game that leaves so many answers, or so many bytes of them, unread is refused more calls.
	maxAnswers, maxAnswerBytes = 4096, rpc.MaxLineBytes
	// lastAnswers is how long closing waits for answers that nobody will read.
	lastAnswers = time.Second
)

// Error is why a call of the library has failed. Its reasons are the side-car's, and those below.
type Error struct{ Reason, Message string }

// The library's own reasons, and those that it shares with the side-car.
const (
	BadHandle     = "bad_handle"
	BadSettings   = "bad_settings"
	Panicked      = "panic"
	Busy          = "busy"
	InvalidParams = "invalid_params"
)

// Fail makes an Error.
func Fail(reason, format string, args ...any) *Error {
	return &Error{reason, fmt.Sprintf(format, args...)}
}

var errClosed = Fail(BadHandle, "the peer has been closed")

// Peer is one side-car.
type Peer struct {
	Log Log

	rpc     *rpc.Peer
	conn    *rpc.Conn
	answers lines
	broken  atomic.Pointer[Error]
	calling sync.Mutex
	closed  bool // under calling
}

// New takes the flags of peer serve, and reads the same variables and files. The base gives what those do not.
func New(flags []string, base rpc.Config) (*Peer, *Error) {
	set := pflag.NewFlagSet("libtandem", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	config.ServeFlags(set)
	if err := set.Parse(flags); err != nil {
		return nil, Fail(BadSettings, "%v", err)
	}
	if set.NArg() > 0 {
		return nil, Fail(BadSettings, "%.100q is not a flag", set.Arg(0))
	}
	settings, err := config.LoadPeer(set)
	if err != nil {
		return nil, Fail(BadSettings, "%v", err)
	}
	p := &Peer{answers: lines{arrived: make(chan struct{}, 1)}}
	base.Options, err = connection.Options(settings, slog.New(slog.NewTextHandler(&p.Log, &slog.HandlerOptions{Level: settings.LogLevel})))
	if err != nil {
		return nil, Fail(BadSettings, "%v", err)
	}
	p.rpc = rpc.New(context.Background(), base)
	p.conn = rpc.NewConn(p.rpc, &p.answers, func(error) {}) // lines never fails
	return p, nil
}

// Do makes a call in its turn, unless the peer is closed or broken. The methods below need that.
func (p *Peer) Do(call func() *Error) (failure *Error) {
	p.calling.Lock()
	defer p.calling.Unlock()
	if p.closed {
		return errClosed
	}
	if broken := p.broken.Load(); broken != nil {
		return broken
	}
	defer func() {
		if cause := recover(); cause != nil {
			failure = p.crash(guard.Explain(cause))
		}
	}()
	return call()
}

// crash breaks the peer, and returns the error that its calls get from now on.
func (p *Peer) crash(cause error) *Error {
	if p.broken.CompareAndSwap(nil, Fail(Panicked, "Tandem has met a fault of its own; close this peer, and please report it: %v", cause)) {
		_, _ = fmt.Fprintf(&p.Log, "level=ERROR msg=panic error=%q\n", cause)
		p.answers.interrupt()
	}
	return p.broken.Load()
}

// Send carries out a line of JSON-RPC, which it does not keep.
func (p *Peer) Send(line []byte) *Error {
	if count, bytes := p.answers.unread(); count >= maxAnswers || bytes >= maxAnswerBytes {
		return Fail(Busy, "%d answers are unread; receive them first", count)
	}
	p.conn.Handle(line)
	return nil
}

// Receive returns the next answer, or nil if none has come in time.
func (p *Peer) Receive(patience time.Duration) ([]byte, *Error) {
	line := p.answers.take(patience)
	return line, p.broken.Load()
}

// Advance is rpc.Peer's.
func (p *Peer) Advance(turn *rpc.Turn) (*rpc.Frame, *Error) {
	frame, err := p.rpc.Advance(turn)
	return frame, fromRPC(err)
}

// AppendFrame is rpc.Peer's.
func (p *Peer) AppendFrame(b []byte, lookBack bool) ([]byte, *Error) {
	b, err := p.rpc.AppendFrame(b, lookBack)
	return b, fromRPC(err)
}

func fromRPC(err *rpc.Error) *Error {
	if err == nil {
		return nil
	}
	return &Error{err.Reason(), err.Message}
}

// Close does without Do. It waits for any call that is under way, and then up to patience for the room to be left. That goes
// on in the background. A broken peer may hold a lock for good, so even to begin it is left to another goroutine. Only the first
// Close succeeds.
func (p *Peer) Close(patience time.Duration) *Error {
	p.answers.interrupt()
	p.calling.Lock()
	again := p.closed
	p.closed = true
	p.calling.Unlock()
	if again {
		return errClosed
	}
	left := make(chan struct{})
	go func() {
		defer close(left)
		defer func() { _ = recover() }() // there is nobody left to tell
		p.rpc.Close()
		p.rpc.Wait(lastAnswers)
	}()
	select {
	case <-left:
	case <-time.After(patience):
	}
	return nil
}
