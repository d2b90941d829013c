package relay

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/internal/wire"
)

// theatre is a room in which a member has listed a member, a joiner, an empty slot, a member of another room, and itself.
type theatre struct {
	*rig
	host, member, joiner *client
	serial               uint32
	sent                 map[wire.Addr][]byte
}

func newTheatre(t testing.TB) *theatre {
	g := newRig(t)
	h := &theatre{rig: g, host: g.join(1, 1, true), member: g.join(1, 2, true), joiner: g.join(1, 3, false), sent: map[wire.Addr][]byte{}}
	g.join(2, 4, true)
	g.out = h
	h.feed(h.host.addr, List(nil, h.host.key, 0, []wire.ID{2, 3, wire.Node, 4, 1}))
	return h
}

func (h *theatre) Send(to wire.Addr, datagram []byte) { h.sent[to] = bytes.Clone(datagram) }

// feed returns how many addresses the relay sends to in response.
func (h *theatre) feed(from wire.Addr, datagram []byte) int {
	clear(h.sent)
	h.Receive(h.now, from, bytes.Clone(datagram))
	return len(h.sent)
}

func (h *theatre) request(c *client, to byte, size int) []byte {
	h.serial++
	return (&Copy{Serial: h.serial, To: Mask{to}, Marked: true, Body: make([]byte, size)}).Build(nil, c.key)
}

func TestCopiesGoOnlyToThoseNamedInTheRoom(t *testing.T) {
	h := newTheatre(t)
	if n := h.feed(h.host.addr, h.request(h.host, 0xff, MaxCopyBody)); n != 3 {
		t.Fatalf("%d datagrams, want two copies and a receipt", n)
	}
	for _, c := range []*client{h.member, h.joiner} {
		if got, err := ParseCopied(h.sent[c.addr], c.key); err != nil || got.From != 1 || len(got.Body) != MaxCopyBody {
			t.Errorf("%d got %d bytes from %d: %v", c.id, len(got.Body), got.From, err)
		}
	}
	if s := h.Stats(); s.Copies != 2 || s.Forwarded != 2 || s.ForwardedBytes != 2*uint64(len(h.sent[h.member.addr])) || s.Undeliverable != 6 {
		t.Errorf("%+v", s)
	}
	if h.feed(h.host.addr, h.request(h.host, 2, 20)); h.sent[h.member.addr] != nil || h.sent[h.joiner.addr] == nil {
		t.Error("the mask was not heeded")
	}
}

func TestOnlyAMembersFreshRequestIsCopied(t *testing.T) {
	h := newTheatre(t)
	used := h.request(h.host, 3, 20)
	h.feed(h.host.addr, used)
	h.feed(h.joiner.addr, List(nil, h.joiner.key, 0, []wire.ID{1, 2}))
	for name, n := range map[string]int{
		"a replay":                   h.feed(h.host.addr, used),
		"from a stranger's address":  h.feed(at(999), h.request(h.host, 3, 20)),
		"signed by another":          h.feed(h.host.addr, h.request(h.member, 3, 20)),
		"a joiner's":                 h.feed(h.joiner.addr, h.request(h.joiner, 3, 20)),
		"longer than a copy may be ": h.feed(h.host.addr, h.request(h.host, 3, MaxCopyBody+1)),
	} {
		if n != 0 {
			t.Errorf("%s: %d datagrams went out", name, n)
		}
	}
	h.feed(h.host.addr, List(nil, h.host.key, 100, []wire.ID{2, 3}))
	h.feed(h.host.addr, List(nil, h.host.key, 99, []wire.ID{3}))
	h.feed(h.host.addr, List(nil, h.host.key, 101, []wire.ID{3, 3}))
	if h.feed(h.host.addr, h.request(h.host, 1, 20)); h.sent[h.member.addr] == nil {
		t.Error("a list was taken that was overtaken, or names a member twice")
	}
}

func TestCopiesCostWhatPacketsDo(t *testing.T) {
	const size = 500
	for name, limit := range map[string]func(*Relay){"rate": func(r *Relay) { r.Limit(20_000) }, "ration": func(r *Relay) { r.Ration(true) }} {
		copied, single := newTheatre(t), newTheatre(t)
		limit(copied.Relay)
		limit(single.Relay)
		for range 1000 {
			copied.now += 10 * time.Millisecond
			single.now = copied.now
			copied.feed(copied.host.addr, copied.request(copied.host, 3, size-serialEnd-4-shortMACSize))
			single.feed(single.host.addr, relayed(2, size))
			single.feed(single.host.addr, relayed(3, size))
		}
		got, want := copied.Stats(), single.Stats()
		want.Copies = want.Forwarded
		receipt, _ := ParseCopied(copied.sent[copied.host.addr], copied.host.key)
		if got != want || got.Throttled == 0 || uint64(receipt.Count) > got.Forwarded/2 {
			t.Errorf("%s: copies give %+v and a receipt for %d, and single packets %+v", name, got, receipt.Count, want)
		}
	}
}

func TestCopyVectors(t *testing.T) {
	h := newTheatre(t)
	for _, c := range []*client{h.host, h.member} {
		c.key = NewKey(Ticket{Secret: [16]byte{byte(c.id)}})
		h.byAddr[c.addr].key = c.key
	}
	h.feed(h.host.addr, vector.Pin(t, "list: serial 5, an empty slot and member 2, under the secret 01 and zeros", List(nil, h.host.key, 5, []wire.ID{wire.Node, 2})))
	request := Copy{Serial: 6, To: Mask{2}, Marked: true, Body: []byte("abc")}
	h.feed(h.host.addr, vector.Pin(t, "copy: serial 6, marked, abc for the second slot", request.Build(nil, h.host.key)))
	c, err := ParseCopied(vector.Pin(t, "copied: from member 1, under the secret 02 and zeros", h.sent[h.member.addr]), h.member.key)
	if err != nil || c.From != 1 || c.Serial != 6 || string(c.Body) != "abc" {
		t.Errorf("the copy is %+v, %v", c, err)
	}
	c, err = ParseCopied(vector.Pin(t, "receipt: for serial 6, the first request", h.sent[h.host.addr]), h.host.key)
	if err != nil || c.Op != OpReceipt || c.Serial != 6 || c.Count != 1 {
		t.Errorf("the receipt is %+v, %v", c, err)
	}
}

// FuzzSignedCopies signs its input, to get past the MAC.
func FuzzSignedCopies(f *testing.F) {
	f.Add(byte(opCopy), []byte{markFlag | 1, 3, 'a'})
	f.Add(byte(opList), []byte{0, 0, 0, 2})
	f.Add(byte(OpReceipt), []byte{0, 1})
	f.Fuzz(func(t *testing.T, op byte, rest []byte) {
		h := newTheatre(t)
		datagram := h.host.key.signShort(slices.Concat(beginSerial(nil, Op(op), 1), rest))
		_, _ = ParseCopied(datagram, h.host.key)
		h.feed(h.host.addr, datagram)
		for to, sent := range h.sent {
			if len(sent) > wire.MaxDatagram || to == h.host.addr && len(sent) > len(datagram) {
				t.Errorf("%d bytes were answered with %d", len(datagram), len(sent))
			}
		}
	})
}
