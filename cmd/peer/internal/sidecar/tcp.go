package sidecar

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/rpc"
)

const (
	// A caller has greetWithin to show the token, in a first line of up to maxGreeting bytes.
	greetWithin, maxGreeting = 5 * time.Second, 4096
	// maxCallers may be waiting to do so at once. The oldest gives way, so that none can keep the game out.
	maxCallers = 32
)

// ErrNotLoopback means that an address to listen on could be reached from another machine.
var ErrNotLoopback = errors.New("give a loopback IP:PORT, such as 127.0.0.1:0")

// ServeTCP is Serve for the first connection that shows a token. It writes that and its address to
// announce, as a line of JSON.
func ServeTCP(ctx context.Context, address string, announce io.Writer, config rpc.Config) error {
	if parsed, err := netip.ParseAddrPort(address); err != nil || !parsed.Addr().IsLoopback() {
		return fmt.Errorf("cannot listen on %q: %w", address, ErrNotLoopback)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	token := rand.Text()
	if err := json.NewEncoder(announce).Encode(map[string]string{"address": listener.Addr().String(), "token": token}); err != nil {
		return err
	}
	game, err := awaitGame(ctx, listener, token)
	if game.Conn == nil {
		return err
	}
	defer game.Close()
	err = Serve(ctx, game.calls, game, config)
	if _, ended := errors.AsType[*net.OpError](err); ended {
		return nil // a game that dies resets its connection
	}
	return err
}

type caller struct {
	net.Conn
	calls io.Reader // from its first line on
}

// awaitGame returns no caller if the context ends first. It closes the listener, and all others.
func awaitGame(ctx context.Context, listener net.Listener, token string) (game caller, err error) {
	waiting, found := context.WithCancel(ctx)
	defer found()
	context.AfterFunc(waiting, func() { _ = listener.Close() })
	admitted := make(chan caller, 1)
	var callers []net.Conn
	for err == nil {
		var conn net.Conn
		conn, err = listener.Accept()
		if err != nil {
			break
		}
		callers = append(callers, conn)
		if len(callers) > maxCallers {
			_ = callers[0].Close()
			callers = callers[1:]
		}
		go func() {
			if calls := greet(conn, token); calls == nil {
				_ = conn.Close()
			} else {
				select {
				case admitted <- caller{conn, calls}:
					found()
				default:
				}
			}
		}()
	}
	if waiting.Err() != nil {
		err = nil
	}
	select {
	case game = <-admitted:
	default:
	}
	for _, conn := range callers {
		if conn != game.Conn {
			_ = conn.Close()
		}
	}
	return game, err
}

// greet returns a connection's calls, if the first is a hello with the token. If not, it says so.
func greet(conn net.Conn, token string) io.Reader {
	_ = conn.SetDeadline(time.Now().Add(greetWithin)) // it fails only on a closed connection, as will the read
	in := bufio.NewReaderSize(conn, maxGreeting)
	line, _ := in.ReadSlice('\n')
	if !rpc.Authenticate(trimLine(line), token, conn) {
		return nil
	}
	_ = conn.SetDeadline(time.Time{})
	return io.MultiReader(bytes.NewReader(bytes.Clone(line)), in)
}
