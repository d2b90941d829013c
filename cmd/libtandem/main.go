// Libtandem is the side-car as a C library, for a game's own process. scripts/library builds it, sdk/c/tandem.h declares its
// functions, and docs/library.md explains them.
//
// Each function begins in entry.c, which readies the thread and afterwards gives the game its log. This package checks pointers and
// lengths, and copies between C and Go. Package embedded does the rest.
package main

/*
#cgo CFLAGS: -I${SRCDIR}/../../sdk/c
#include "entry.h"
*/
import "C"

import (
	"runtime/debug"
	"time"
	"unsafe"

	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/cmd/libtandem/internal/embedded"
	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/rpc"
)

// maxFlags is several times as many as there are.
const maxFlags = 256

var (
	peers embedded.Handles[kept]
	// base is what every peer begins from.
	base = rpc.Config{Version: cli.Version()}
)

// kept is what a peer has for C. All but its log's callback is under the peer's Do.
type kept struct {
	log     C.libtandem_log
	logUser C.uintptr_t

	turn                 rpc.Turn
	text                 []byte
	answer, tick, asJSON arena
}

type entry = embedded.Entry[kept]

func init() { guard.Handle(peers.CrashAll) }

func main() {}

// outcome ends every call. It gives C the error, if there is one, and says whether the peer has lines to log.
func outcome(e *entry, failure *embedded.Error, out *C.libtandem_error) (flags C.int) {
	if failure == nil {
		flags |= C.SUCCEEDED
	} else if out != nil {
		putText(out.reason[:], failure.Reason)
		putText(out.message[:], failure.Message)
	}
	if e != nil && e.Log.Waiting() {
		flags |= C.HAS_LOG
	}
	return flags
}

// withPeer makes a call of an open peer.
func withPeer(handle C.uint64_t, out *C.libtandem_error, call func(*entry) *embedded.Error) C.int {
	e, failure := peers.Find(uint64(handle))
	if failure == nil {
		failure = e.Do(func() *embedded.Error {
			defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // a length may lead beyond the game's memory
			return call(e)
		})
	}
	return outcome(e, failure, out)
}

func null(name string) *embedded.Error {
	return embedded.Fail(embedded.InvalidParams, "%s is a null pointer", name)
}

func milliseconds(n C.int32_t) time.Duration { return time.Duration(n) * time.Millisecond }

// tandem_go_attach only makes the calling thread known to Go.
//
//export tandem_go_attach
func tandem_go_attach() {}

//export tandem_go_open
func tandem_go_open(flags **C.char, count C.int32_t, log C.libtandem_log, user C.uintptr_t, handle *C.uint64_t, out *C.libtandem_error) (result C.int) {
	defer func() {
		if cause := recover(); cause != nil {
			result = outcome(nil, embedded.Fail(embedded.Panicked, "%v", guard.Explain(cause)), out)
		}
	}()
	if handle == nil {
		return outcome(nil, null("peer"), out)
	}
	*handle = 0
	texts, failure := readFlags(flags, count)
	if failure != nil {
		return outcome(nil, failure, out)
	}
	p, failure := embedded.New(texts, base)
	if failure != nil {
		return outcome(nil, failure, out)
	}
	added, failure := peers.Add(p, kept{log: log, logUser: user})
	*handle = C.uint64_t(added)
	return outcome(nil, failure, out)
}

func readFlags(flags **C.char, count C.int32_t) (texts []string, _ *embedded.Error) {
	pointers, failure := view("flags", flags, int64(count), maxFlags)
	for _, p := range pointers {
		if p == nil {
			return nil, null("a flag")
		}
		texts = append(texts, C.GoString(p))
	}
	return texts, failure
}

//export tandem_go_send
func tandem_go_send(handle C.uint64_t, line *C.char, size C.size_t, out *C.libtandem_error) C.int {
	return withPeer(handle, out, func(e *entry) *embedded.Error {
		text, failure := view("line", (*byte)(unsafe.Pointer(line)), int64(size), rpc.MaxLineBytes)
		if failure != nil {
			return failure
		}
		return e.Send(text)
	})
}

//export tandem_go_receive
func tandem_go_receive(handle C.uint64_t, waitMS C.int32_t, line *C.tandem_bytes, out *C.libtandem_error) C.int {
	return withPeer(handle, out, func(e *entry) *embedded.Error {
		if line == nil {
			return null("line")
		}
		answer, failure := e.Receive(milliseconds(waitMS))
		e.Extra.answer.reset()
		*line = e.Extra.answer.bytes(answer)
		return failure
	})
}

//export tandem_go_advance
func tandem_go_advance(handle C.uint64_t, turn *C.libtandem_turn, tick **C.tandem_tick, out *C.libtandem_error) C.int {
	return withPeer(handle, out, func(e *entry) *embedded.Error {
		if turn == nil || tick == nil {
			return null("turn or tick")
		}
		*tick = nil
		k := &e.Extra
		defer forget(&k.turn)
		if failure := readTurn(&k.turn, turn); failure != nil {
			return failure
		}
		frame, failure := e.Advance(&k.turn)
		if failure == nil {
			k.tick.reset()
			*tick = k.tick.frame(frame)
		}
		return failure
	})
}

//export tandem_go_tick_json
func tandem_go_tick_json(handle C.uint64_t, lookBack C.int32_t, text *C.tandem_bytes, out *C.libtandem_error) C.int {
	return withPeer(handle, out, func(e *entry) (failure *embedded.Error) {
		if text == nil {
			return null("text")
		}
		k := &e.Extra
		k.text, failure = e.AppendFrame(k.text[:0], lookBack != 0)
		k.asJSON.reset()
		*text = k.asJSON.bytes(k.text)
		return failure
	})
}

// tandem_go_close keeps the handle, so that C can still take what leaving has logged. If it succeeds, tandem_go_release must follow.
//
//export tandem_go_close
func tandem_go_close(handle C.uint64_t, waitMS C.int32_t, out *C.libtandem_error) C.int {
	e, failure := peers.Find(uint64(handle))
	if failure == nil {
		failure = e.Close(milliseconds(waitMS))
	}
	return outcome(e, failure, out)
}

//export tandem_go_release
func tandem_go_release(handle C.uint64_t) {
	if e, failure := peers.Remove(uint64(handle)); failure == nil {
		e.Extra.answer.free()
		e.Extra.tick.free()
		e.Extra.asJSON.free()
	}
}

// tandem_go_next_log returns a line that C must free, or NULL.
//
//export tandem_go_next_log
func tandem_go_next_log(handle C.uint64_t, log *C.libtandem_log, user *C.uintptr_t) *C.char {
	e, failure := peers.Find(uint64(handle))
	if failure != nil {
		return nil
	}
	line := e.Log.Next()
	if line == nil {
		return nil
	}
	*log, *user = e.Extra.log, e.Extra.logUser
	return C.CString(string(line))
}
