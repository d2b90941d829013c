// Command wasm is the side-car for a browser: the calls of internal/rpc, as functions that sdk/js wraps.
// scripts/web builds both.
//
// It gives the function that its first argument names, a global one, an object with:
//
//	open(options, log)   a Peer, or the text of an error; options is JSON, and log takes each line
//	after(ms, call)      setTimeout, but on time in a hidden tab while any peer is in a room
package main

import (
	"os"
	"syscall/js"
	"time"
)

func main() {
	js.Global().Call(os.Args[1], map[string]any{
		"open": function(func(args []js.Value) any {
			p, err := open(args[0].String(), args[1])
			if err != nil {
				return err.Error()
			}
			return p.methods()
		}),
		"after": function(func(args []js.Value) any {
			call := args[1]
			time.AfterFunc(time.Duration(args[0].Float()*float64(time.Millisecond)), func() { call.Invoke() })
			return nil
		}),
	})
	select {}
}

func function(f func(args []js.Value) any) js.Func {
	return js.FuncOf(func(_ js.Value, args []js.Value) any { return f(args) })
}
