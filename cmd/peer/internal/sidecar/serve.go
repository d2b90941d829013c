package sidecar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/tandem/tandem/internal/rpc"
)

// Serve answers the calls from in on out, until in ends, out fails or ctx is
// done. It leaves the room before it returns, and reports only a failed stream.
// Unless in ended, a goroutine stays blocked on it until the caller closes it.
func Serve(ctx context.Context, in io.Reader, out io.Writer, config rpc.Config) error {
	serving, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	calls, answers := newInput(in), &output{Writer: out}
	config.Release = release
	peer := rpc.New(serving, config)
	conn := rpc.NewConn(peer, answers, func(err error) { stop(fmt.Errorf("writing to the game: %w", err)) })
	go func() {
		err := read(serving, calls, conn)
		peer.Close()
		stop(err)
	}()
	watchStreams(serving, calls, answers)
	stop(io.EOF)
	peer.Wait(exitPatience / 4)
	if err := context.Cause(serving); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func read(ctx context.Context, in io.Reader, conn *rpc.Conn) error {
	lines := newLineReader(in)
	for {
		switch line, err := lines.next(); {
		case ctx.Err() != nil: // the room is being closed
			return ctx.Err()
		case err == nil:
			conn.Handle(line)
			release(len(line))
		case errors.Is(err, errLineTooLong):
			conn.RefuseLongLine()
			release(lines.limit)
		default:
			return fmt.Errorf("reading from the game: %w", err)
		}
	}
}

// release hands memory back to the system, if the bytes that have just become garbage
// are many. Play allocates so little that they would otherwise lie for minutes.
func release(garbage int) {
	if garbage > 8<<20 {
		go debug.FreeOSMemory()
	}
}
