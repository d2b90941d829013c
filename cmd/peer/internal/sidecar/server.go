package sidecar

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/tandem/tandem/p2p"
)

// Config is what the side-car's owner decides; the game decides the rest.
type Config struct {
	Version string      // reported by hello
	Options p2p.Options // for every room; each host or join adds the game's choices
	// Page is the address of a page of plots, for hello to report.
	Page string
	// Watch, if it is set, is called with each room as it is entered, and with nil as it is left.
	Watch func(*p2p.Room)
	// Host, if it is set, stands in for p2p.Host.
	Host func(context.Context, p2p.Options, p2p.Rules) (*p2p.Room, error)
}

type server struct {
	config Config
	log    *slog.Logger
	stop   context.CancelCauseFunc

	// These belong to the reading goroutine.
	plain    plainAdvance
	result   advanced
	stepping *world // the last in which the game asked for a step

	writing sync.Mutex
	out     io.Writer
	encoder *json.Encoder // to out
	line    []byte

	offers offers

	mu      sync.Mutex
	lookups map[*lookup]bool
	current *stay           // nil when in no room, nor on the way into one
	vacated <-chan struct{} // closed once every stay so far has freed its sockets
	stays   int             // not yet over, the current one included
	// failedEntry is why the last way into a room failed, if that was a notification.
	failedEntry string

	inRoom    chan struct{} // holds a value while a room is open
	searching sync.WaitGroup
}

// Serve answers the calls from in on out, until in ends, out fails or ctx is
// done. It leaves the room before it returns, and reports only a failed stream.
// Unless in ended, a goroutine stays blocked on it until the caller closes it.
func Serve(ctx context.Context, in io.Reader, out io.Writer, config Config) error {
	serving, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	calls, answers := newInput(in), &output{Writer: out}
	s := newServer(answers, config, stop)
	go func() { stop(s.read(serving, calls)) }()
	awaitDesertion(serving, calls, answers)
	stop(io.EOF)
	s.awaitStays()
	if err := context.Cause(serving); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func newServer(out io.Writer, config Config, stop context.CancelCauseFunc) *server {
	vacated := make(chan struct{})
	close(vacated)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if config.Watch == nil {
		config.Watch = func(*p2p.Room) {}
	}
	if config.Host == nil {
		config.Host = p2p.Host
	}
	log := cmp.Or(config.Options.Logger, slog.New(slog.DiscardHandler))
	return &server{
		config: config, log: log, stop: stop, out: out, encoder: encoder, vacated: vacated,
		lookups: map[*lookup]bool{}, inRoom: make(chan struct{}, 1),
	}
}

func (s *server) read(ctx context.Context, in io.Reader) error {
	defer s.letGo()
	lines := newLineReader(in)
	for {
		switch line, err := lines.next(); {
		case ctx.Err() != nil: // the room is being closed
			return ctx.Err()
		case err == nil:
			s.handle(ctx, line)
			release(len(line))
		case errors.Is(err, errLineTooLong):
			s.write(nil, nil, err)
			release(lines.limit)
		default:
			return fmt.Errorf("reading from the game: %w", err)
		}
	}
}

func (s *server) handle(ctx context.Context, line []byte) {
	if s.advancePlainly(line) {
		return
	}
	c, err := decodeCall(line)
	if err != nil {
		s.write(c.ID, nil, err)
		return
	}
	if result, err := s.dispatch(ctx, c); err != nil || result != (later{}) {
		s.reply(c, result, err)
	}
}

// reply answers a call, unless it is a notification: JSON-RPC forbids that.
func (s *server) reply(c call, result any, err error) {
	if c.ID != nil {
		s.write(c.ID, result, err)
	} else if err != nil {
		s.notificationFailed(c, asCallError(err))
	}
}

func (s *server) write(id json.RawMessage, result any, err error) {
	message := answer{Version: "2.0", ID: id, Result: result}
	if err != nil {
		message.Result, message.Error = nil, asCallError(err)
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if tick, ok := message.Result.(*advanced); ok && tick.state != nil {
		s.wrote(writeWithState(s.out, &message, tick.state))
		tick.state = nil
	} else {
		s.wrote(s.encoder.Encode(&message))
	}
}

func (s *server) writePlainly(id []byte, tick *advanced) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.line = append(append(append(s.line[:0], `{"jsonrpc":"2.0","id":`...), id...), `,"result":`...)
	s.line = append(tick.appendTo(s.line), "}\n"...)
	_, err := s.out.Write(s.line)
	s.wrote(err)
}

func (s *server) wrote(err error) {
	if err != nil {
		s.stop(fmt.Errorf("writing to the game: %w", err))
	}
}
