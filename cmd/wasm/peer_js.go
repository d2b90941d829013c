package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"syscall/js"
	"time"

	"github.com/tandem/tandem/internal/rpc"
	"github.com/tandem/tandem/p2p"
)

// version is set by the linker.
var version = "devel"

// lastAnswers is how long closing waits for answers that are still to be given.
const lastAnswers = time.Second

// peer is one rpc.Peer, with its files.
type peer struct {
	rpc   *rpc.Peer
	conn  *rpc.Conn
	files p2p.MemoryFiles
	// answer takes each line of JSON-RPC.
	answer js.Value
	funcs  []js.Func
}

// options are sdk/js's Options, as far as they concern Go.
type options struct {
	Rendezvous string     `json:"rendezvous"`
	Credential string     `json:"credential"`
	RelayOnly  bool       `json:"relayOnly"`
	Identity   string     `json:"identity"`
	LogLevel   slog.Level `json:"logLevel"`
	Emulate    struct {
		RTT    float64 `json:"rttMs"`
		Jitter float64 `json:"jitterMs"`
		Loss   float64 `json:"loss"`
	} `json:"emulate"`
}

func open(text string, log js.Value) (*peer, error) {
	o := options{LogLevel: slog.LevelWarn}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&o); err != nil {
		return nil, fmt.Errorf("the options of start: %w", err)
	}
	key, err := p2p.LoadIdentity(o.Identity)
	if err != nil {
		return nil, err
	}
	p := new(peer)
	ms := func(n float64) time.Duration { return time.Duration(n * float64(time.Millisecond)) }
	p.rpc = rpc.New(context.Background(), rpc.Config{Version: version, Options: p2p.Options{
		Rendezvous: o.Rendezvous, Credential: o.Credential, RelayOnly: o.RelayOnly, Identity: key, Files: &p.files,
		Emulate: p2p.Conditions{Delay: ms(o.Emulate.RTT / 2), Jitter: ms(o.Emulate.Jitter), Loss: o.Emulate.Loss},
		Logger:  slog.New(slog.NewTextHandler(&lines{take: &log}, &slog.HandlerOptions{Level: o.LogLevel})),
	}})
	p.conn = rpc.NewConn(p.rpc, &lines{take: &p.answer}, func(error) {}) // lines never fails
	return p, nil
}

// methods are what sdk/js calls a Core. Those about files return the text of an error, if there is one.
func (p *peer) methods() map[string]any {
	all := map[string]func(args []js.Value) any{
		"listen": func(args []js.Value) any {
			p.answer = args[0]
			return nil
		},
		"send": func(args []js.Value) any {
			p.conn.Handle([]byte(args[0].String()))
			return nil
		},
		"readFile":   p.readFile,
		"writeFile":  p.writeFile,
		"removeFile": func(args []js.Value) any { return errorText(p.files.Remove(args[0].String())) },
		"close":      p.close,
	}
	object := map[string]any{}
	for name, f := range all {
		p.funcs = append(p.funcs, function(f))
		object[name] = p.funcs[len(p.funcs)-1]
	}
	return object
}

func (p *peer) readFile(args []js.Value) any {
	data, err := p.files.ReadFile(args[0].String())
	if err != nil {
		return err.Error()
	}
	array := js.Global().Get("Uint8Array").New(len(data))
	js.CopyBytesToJS(array, data)
	return array
}

func (p *peer) writeFile(args []js.Value) any {
	data := make([]byte, args[1].Length())
	js.CopyBytesToGo(data, args[1])
	return errorText(p.files.WriteFile(args[0].String(), data))
}

// close calls its argument once the room has been left. No method may be called after it.
func (p *peer) close(args []js.Value) any {
	done := args[0]
	p.rpc.Close()
	go func() {
		p.rpc.Wait(lastAnswers)
		for _, f := range p.funcs {
			f.Release()
		}
		done.Invoke()
	}()
	return nil
}

func errorText(err error) any {
	if err != nil {
		return err.Error()
	}
	return nil
}

// lines is a writer that gives each whole line to a JavaScript function, which must neither throw nor call Go.
type lines struct {
	take    *js.Value
	pending strings.Builder
}

func (l *lines) Write(b []byte) (int, error) {
	text, ends := bytes.CutSuffix(b, []byte("\n"))
	l.pending.Write(text)
	if ends {
		l.take.Invoke(l.pending.String())
		l.pending.Reset()
	}
	return len(b), nil
}
