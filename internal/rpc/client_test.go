package rpc

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tandem/tandem/p2p"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// client is a game's end of a Conn.
type client struct {
	t       *testing.T
	conn    *Conn
	answers chan []byte
	exit    func()   // closes the Peer, and waits for it
	owed    []string // checksums for the next advance
	shares  []string // states for the next advance
	state   string   // what it shares, as JSON
}

type received struct {
	ID     json.RawMessage
	Result json.RawMessage
	Error  *Error
}

func start(t *testing.T) *client { return startAt(t, "") }

func startAt(t *testing.T, node string) *client {
	return startWith(t, p2p.Options{Listen: "127.0.0.1:0", Rendezvous: node})
}

func startWith(t *testing.T, options p2p.Options) *client {
	answers, out := io.Pipe()
	c := &client{t: t, state: `""`, answers: make(chan []byte, 4*maxStays)}
	c.conn = NewConn(New(context.Background(), Config{Version: "test", Options: options}), out, func(err error) { t.Error(err) })
	go func() {
		lines := bufio.NewScanner(answers)
		lines.Buffer(nil, MaxLineBytes)
		for lines.Scan() {
			c.answers <- []byte(lines.Text())
		}
	}()
	c.exit = sync.OnceFunc(func() {
		c.conn.peer.Close()
		c.conn.peer.Wait(time.Minute)
		out.Close()
	})
	t.Cleanup(c.exit)
	return c
}

func message(id, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params)
}

func (c *client) send(line string) { c.conn.Handle([]byte(line)) }

// connTo returns a Conn whose Peer lasts as long as the context.
func connTo(ctx context.Context, tb testing.TB, out io.Writer) *Conn {
	return NewConn(New(ctx, Config{}), out, func(err error) { tb.Error(err) })
}

func (c *client) receive() (r received) {
	c.t.Helper()
	select {
	case line := <-c.answers:
		if err := json.Unmarshal(line, &r); err != nil || (r.Error == nil) == (r.Result == nil) {
			c.t.Fatalf("the answer is %s: %v", line, err)
		}
	case <-time.After(20 * time.Second):
		c.t.Fatal("no answer")
	}
	return r
}

// call returns the result as text.
func (c *client) call(method, params string) string {
	c.t.Helper()
	c.send(message("1", method, params))
	r := c.receive()
	if r.Error != nil || string(r.ID) != "1" {
		c.t.Fatalf("%s: id %s, error %v", method, r.ID, r.Error)
	}
	conform(c.t, method, r.Result)
	return string(r.Result)
}

func (c *client) refused(line string, why reason, words string) received {
	c.t.Helper()
	c.send(line)
	r := c.receive()
	if r.Error == nil || r.Error.Data.Reason != why || !strings.Contains(r.Error.Message, words) {
		c.t.Errorf("%.120s: want %s and %q, got %+v %s", line, why, words, r.Error, r.Result)
	}
	return r
}

func (c *client) host(rules string) (code string) {
	c.t.Helper()
	return parse[enterResult](c.t, c.call("host", `{"game":"test/1",`+rules+`}`)).Code
}

func (c *client) advanceParams(inputs string) string {
	return fmt.Sprintf(`{"inputs":[%s],"checksums":[%s],"states":[%s]}`, inputs, strings.Join(c.owed, ","), strings.Join(c.shares, ","))
}

// advance makes one call, and returns its result and the time until the next.
func (c *client) advance(inputs string) (string, time.Duration) {
	c.t.Helper()
	result := c.call("advance", c.advanceParams(inputs))
	tick := parse[struct {
		NextUS   int `json:"next_us"`
		Requests []struct {
			Do    string
			Frame int
		}
	}](c.t, result)
	c.owed, c.shares = nil, nil
	for _, r := range tick.Requests {
		switch r.Do {
		case "save":
			c.owed = append(c.owed, fmt.Sprintf(`{"frame":%d,"checksum":"Ab"}`, r.Frame))
		case "share":
			c.shares = append(c.shares, fmt.Sprintf(`{"frame":%d,"state":%s}`, r.Frame, c.state))
		}
	}
	return result, time.Duration(tick.NextUS) * time.Microsecond
}

// advanceUntil plays until an answer holds the text, and returns that answer. The
// others play along, with one seat each.
func (c *client) advanceUntil(inputs, text string, others ...*client) string {
	c.t.Helper()
	// One call with a large state may take the whole time.
	for calls, deadline := 0, time.Now().Add(20*time.Second); ; calls++ {
		result, next := c.advance(inputs)
		if strings.Contains(result, text) {
			return result
		}
		if time.Now().After(deadline) && calls > 300 {
			c.t.Fatalf("no answer had %.200s; the last was %.2000s", text, result)
		}
		for _, other := range others {
			other.advance(`""`)
		}
		time.Sleep(next)
	}
}

func joinParamsFor(code string) string { return fmt.Sprintf(`{"game":"test/1","code":%q}`, code) }

func parse[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

// slowJoin is a call to join through a node that never answers.
func slowJoin(t *testing.T, id string) string {
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { silent.Close() })
	return message(id, "join", fmt.Sprintf(`{"game":"test/1","code":"K7QX-M2PA-9TRD@%s"}`, silent.LocalAddr()))
}
