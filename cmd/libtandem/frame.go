package main

// #include "entry.h"
import "C"

import (
	"unsafe"

	"github.com/tandem/tandem/cmd/libtandem/internal/embedded"
	"github.com/tandem/tandem/internal/rpc"
	"github.com/tandem/tandem/p2p"
)

// These only keep a wild length from being followed. Package rpc has the exact limits.
const maxItems, maxBytes = 1 << 16, rpc.MaxLineBytes

// readTurn makes to a view of the game's memory.
func readTurn(to *rpc.Turn, from *C.libtandem_turn) (failure *embedded.Error) {
	to.LookBack = from.look_back != 0
	to.Checksums, failure = view("checksums", (*uint64)(from.checksums), int64(from.checksum_count), maxItems)
	if failure == nil {
		to.Inputs, failure = appendViews(to.Inputs, "inputs", from.inputs, from.input_count)
	}
	if failure == nil {
		to.States, failure = appendViews(to.States, "states", from.states, from.state_count)
	}
	return failure
}

func appendViews(views [][]byte, name string, first *C.tandem_bytes, count C.int32_t) ([][]byte, *embedded.Error) {
	items, failure := view(name, first, int64(count), maxItems)
	for _, item := range items {
		b, failure := view(name, (*byte)(item.data), int64(item.size), maxBytes)
		if failure != nil {
			return views, failure
		}
		if b == nil {
			b = []byte{}
		}
		views = append(views, b)
	}
	return views, failure
}

// forget drops those views, which Go must not hold once the game may have freed them.
func forget(turn *rpc.Turn) {
	clear(turn.Inputs)
	clear(turn.States)
	*turn = rpc.Turn{Inputs: turn.Inputs[:0], States: turn.States[:0]}
}

var statuses = map[p2p.Status]C.int32_t{
	p2p.Waiting: C.TANDEM_WAITING, p2p.Playing: C.TANDEM_PLAYING, p2p.Paused: C.TANDEM_PAUSED,
	p2p.Stalled: C.TANDEM_STALLED, p2p.CatchingUp: C.TANDEM_CATCHING_UP, p2p.Ended: C.TANDEM_ENDED,
}

var actions = [...]C.int32_t{p2p.DoSave: C.TANDEM_SAVE, p2p.DoLoad: C.TANDEM_LOAD, p2p.DoStep: C.TANDEM_STEP, p2p.DoShare: C.TANDEM_SHARE}

func (a *arena) frame(f *rpc.Frame) *C.tandem_tick {
	t, out := &f.Tick, &array[C.tandem_tick](a, 1)[0]
	out.status = statuses[t.Status]
	out.frame = C.int32_t(t.Frame)
	out.input_frame = C.int32_t(t.InputFrame)
	out.ahead, out.from, out.ticks = C.int32_t(t.Ahead), C.int32_t(t.From), C.int32_t(t.Ticks)
	out.confirmed, out.keep_from = C.int32_t(t.Confirmed), C.int32_t(t.KeepFrom)
	out.next_us = C.int64_t(t.Next.Microseconds())
	out.fraction = C.double(t.Fraction)
	if f.Setup != nil {
		out.has_setup = 1
		out.seed = C.uint64_t(f.Setup.Seed)
		out.settings = a.bytes(f.Setup.Settings)
	}
	if len(f.World) > 0 {
		out.world = (*C.char)(unsafe.Pointer(a.bytes(f.World).data))
	}
	out.seats, out.seat_count = convert(a, f.Seats, func(_ *arena, to *C.int32_t, seat *int) { *to = C.int32_t(*seat) })
	out.requests, out.request_count = convert(a, f.Requests, (*arena).request)
	out.events, out.event_count = convert(a, f.Events, (*arena).event)
	return out
}

// convert makes a C array of a slice.
func convert[From, To any](a *arena, from []From, fill func(*arena, *To, *From)) (*To, C.int32_t) {
	to := array[To](a, len(from))
	for i := range to {
		fill(a, &to[i], &from[i])
	}
	return unsafe.SliceData(to), C.int32_t(len(to))
}

func (a *arena) request(to *C.tandem_request, r *p2p.Request) {
	to.action = actions[r.Do]
	to.frame = C.int32_t(r.Frame)
	to.state = a.bytes(r.State)
	to.flags = flag(r.ChecksumOnly, C.TANDEM_CHECKSUM_ONLY)
	if r.Do != p2p.DoStep {
		return
	}
	to.flags = flag(r.Replay, C.TANDEM_REPLAY) | flag(r.CatchUp, C.TANDEM_CATCH_UP)
	to.predicted = C.uint32_t(r.Predicted)
	to.inputs, to.input_count = convert(a, r.Inputs, func(a *arena, to *C.tandem_bytes, input *[]byte) { *to = a.bytes(*input) })
	to.changes, to.change_count = convert(a, r.Changes, func(a *arena, to *C.tandem_change, c *p2p.Change) {
		to._type = a.text(string(c.Kind))
		to.name = a.text(c.Name)
		to.data = a.bytes(c.Data)
		to.seat = C.int32_t(c.Seat)
		to.peer = C.int32_t(c.Peer)
	})
	to.commands, to.command_count = convert(a, r.Commands, func(a *arena, to *C.tandem_command, c *p2p.Command) {
		to.data = a.bytes(c.Data)
		to.seat = C.int32_t(c.Seat)
	})
}

func flag(set bool, bit C.uint32_t) C.uint32_t {
	if set {
		return bit
	}
	return 0
}

func (a *arena) event(to *C.tandem_event, e *rpc.Event) {
	text := func(s *string) *C.char {
		if s == nil {
			return a.text("")
		}
		return a.text(*s)
	}
	number := func(n *int) C.int32_t {
		if n == nil {
			return -1
		}
		return C.int32_t(*n)
	}
	to._type, to.reason, to.text, to.path = a.text(string(e.Type)), text(e.Reason), text(e.Text), a.text(string(e.Path))
	to.topology, to.code, to.file, to.method = a.text(string(e.Topology)), a.text(e.Code), a.text(e.File), a.text(e.Method)
	to.peer, to.seat, to.frame, to.done, to.total, to.joiner = number(e.Peer), number(e.Seat), number(e.Frame), number(e.Done), number(e.Total), number(e.Joiner)
	to.identity = a.bytes(e.Identity)
}
