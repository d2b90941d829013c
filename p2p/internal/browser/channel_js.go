package browser

import (
	"context"
	"errors"
	"slices"
	"syscall/js"

	"github.com/tandem/tandem/internal/rtc"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// maxBuffered is how many bytes may wait inside the browser. It takes the first flight of a state transfer.
	maxBuffered = 64 << 10
	// staleAfterMS is how long a message may wait there. Between two browsers, SCTP's own window may hold it back.
	staleAfterMS = 40
)

var errEnded = errors.New("the channel has ended")

// farEnd is what a channel must know to connect.
type farEnd struct {
	answer     string
	candidates []string
}

// channel is one RTCPeerConnection, with its one data channel.
type channel struct {
	// These are called from the handlers of events.
	described func(rtc.Description)
	opened    func()
	arrived   func(datagram []byte)

	far      chan farEnd // the newest that has yet to be applied
	data     js.Value
	sendTo   js.Value // data's method, bound
	buffered int      // at least what waits in the browser, which is asked only when this is too much
	buf      [wire.MaxDatagram]byte
}

// connect gives the far end, and again if that has more candidates.
func (c *channel) connect(far farEnd) {
	select {
	case <-c.far:
	default:
	}
	c.far <- far
}

// run returns once the channel has failed or its life has ended. Without STUN servers it gathers only host candidates.
func (c *channel) run(life context.Context, stunServers ...any) error {
	var pc js.Value
	err := try(func() {
		pc = global.Get("RTCPeerConnection").New(map[string]any{"iceServers": stunServers})
		// A negotiated channel needs no message to open it.
		c.data = pc.Call("createDataChannel", "", map[string]any{"negotiated": true, "id": 0, "ordered": false, "maxPacketLifeTime": staleAfterMS})
	})
	if err != nil {
		return err
	}
	defer pc.Call("close")
	c.data.Set("binaryType", "arraybuffer")
	c.sendTo = c.data.Get("send").Call("bind", c.data)

	life, fail := context.WithCancelCause(life)
	defer fail(nil)
	var events listeners
	defer events.remove()
	describe := func(js.Value) {
		if ours, ok := rtc.FromSDP(pc.Get("localDescription").Get("sdp").String()); ok {
			c.described(ours)
		}
	}
	events.add(pc, "icecandidate", describe)
	events.add(pc, "connectionstatechange", func(js.Value) {
		if pc.Get("connectionState").String() == "failed" {
			fail(errEnded)
		}
	})
	events.add(c.data, "open", func(js.Value) { c.opened() })
	events.add(c.data, "close", func(js.Value) { fail(errEnded) })
	events.add(c.data, "message", c.receive)

	if err := await(pc, "setLocalDescription"); err != nil {
		return err
	}
	return c.follow(life, pc)
}

// follow applies the far end, and then each candidate that it gains.
func (c *channel) follow(life context.Context, pc js.Value) error {
	var applied []string
	for answered := false; ; answered = true {
		var far farEnd
		select {
		case far = <-c.far:
		case <-life.Done():
			return context.Cause(life)
		}
		if !answered {
			if err := await(pc, "setRemoteDescription", map[string]any{"type": "answer", "sdp": far.answer}); err != nil {
				return err
			}
		}
		for _, candidate := range far.candidates {
			if !slices.Contains(applied, candidate) && len(applied) < 2*rtc.MaxCandidates {
				applied = append(applied, candidate)
				_ = await(pc, "addIceCandidate", map[string]any{"candidate": candidate, "sdpMLineIndex": 0}) // another may do
			}
		}
	}
}

var (
	uint8Array, arrayBuffer = global.Get("Uint8Array"), global.Get("ArrayBuffer")
	// outgoing is where a datagram is put for the browser, which copies it at once. A view is kept for each length,
	// since to make one costs as much as the sending.
	outgoing = uint8Array.New(wire.MaxDatagram)
	views    [wire.MaxDatagram + 1]js.Value
)

func (c *channel) receive(event js.Value) {
	data := event.Get("data")
	if !data.InstanceOf(arrayBuffer) {
		return
	}
	// One that is cut short fails its seal.
	c.arrived(c.buf[:js.CopyBytesToGo(c.buf[:], uint8Array.New(data))])
}

// send needs an open channel.
func (c *channel) send(datagram []byte) {
	if c.buffered > maxBuffered {
		c.buffered = c.data.Get("bufferedAmount").Int()
	}
	if len(datagram) > wire.MaxDatagram || c.buffered > maxBuffered {
		return
	}
	c.buffered += len(datagram)
	view := &views[len(datagram)]
	if view.IsUndefined() {
		*view = outgoing.Call("subarray", 0, len(datagram))
	}
	js.CopyBytesToJS(*view, datagram)
	_ = try(func() { c.sendTo.Invoke(*view) }) // it throws if the channel has just closed
}
