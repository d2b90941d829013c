package transfer_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/parttest"
	"github.com/tandem/tandem/p2p/internal/match/transfer"
)

// pair is a host that gives a state, and a guest that wants it.
type pair struct {
	host, guest *parttest.Fixture
	uploads     *transfer.Uploads
	download    *transfer.Download

	now    time.Duration
	flight [][]byte
	bytes  int // of the request and the chunks
	tamper func(payload []byte) []byte
}

func (*pair) Room(time.Duration, wire.ID, path.Channel) int { return 64 << 10 }

func (p *pair) Send(_ time.Duration, _ wire.ID, _ path.Channel, payload []byte) {
	p.flight = append(p.flight, bytes.Clone(payload))
}

func (p *pair) SendPaced(now time.Duration, to wire.ID, channel path.Channel, payload []byte) {
	p.bytes += len(payload)
	p.Send(now, to, channel, p.tamper(bytes.Clone(payload)))
}

// lender is the guest's session.
type lender bool

func (l lender) Lend() bool { return bool(l) }

// newPair returns once the host's game has shared the state. The guest holds base, unless that is nil.
func newPair(t *testing.T, state, base []byte) *pair {
	p := &pair{host: parttest.New(t, 1, 2), guest: parttest.New(t, 2, 2), tamper: func(b []byte) []byte { return b }}
	p.host.Start()
	p.uploads = &transfer.Uploads{Room: &p.host.Room, Out: &p.host.Out, Paths: p, Events: &p.host.Events, Game: p.host.Game, Wrong: func() bool { return false }}
	p.download = &transfer.Download{Room: &p.guest.Room, Out: &p.guest.Out, Paths: p, Events: &p.guest.Events}
	for !p.download.Prepare(lender(base != nil)) {
		if !p.download.Shared(base) {
			_, _ = p.download.Unpack(0)
		}
	}
	p.download.Request(0, 1, control.Want{Frame: -1})
	want := p.guest.Take()[0]
	p.bytes = len(want.Body)
	p.uploads.Want(0, p.host.Room.Member(2), *want.Want)
	p.uploads.Asked(0)
	if err := p.uploads.Shared(0, 0, state, true); err != nil {
		t.Fatal(err)
	}
	return p
}

// run carries everything at once, until the donor is done or 5 s have passed.
func (p *pair) run() (err error) {
	for ; p.uploads.Serves(2) && p.now < 5*time.Second && err == nil; p.now += time.Millisecond {
		if p.now >= p.uploads.Deadline() {
			p.uploads.Send(p.now)
		}
		for _, payload := range p.flight {
			if packet, ok := transfer.ParsePacket(payload); ok && packet.ToDonor {
				err = errors.Join(err, p.uploads.Receive(p.now, 2, packet))
			} else if ok {
				err = errors.Join(err, p.download.Receive(p.now, 1, packet))
			}
		}
		p.flight = nil
		for _, s := range p.host.Take() {
			p.download.Begin(p.now, *s.Header)
		}
		if p.now >= p.download.Deadline() {
			_, err = p.download.Unpack(p.now)
		}
		for _, s := range p.guest.Take() {
			p.uploads.Got(p.now, p.host.Room.Member(2), *s.Got)
		}
	}
	return err
}

func (p *pair) delivers(t *testing.T, state []byte) {
	t.Helper()
	if err := p.run(); err != nil || p.download.Phase != transfer.Complete || !bytes.Equal(p.download.Take(), state) || p.uploads.Serves(2) {
		t.Errorf("a state of %d bytes has not arrived whole: %v", len(state), err)
	}
}

func noise(seed byte, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b)
	return b
}

func TestAStateCrossesWholeThoughPacketsAreLost(t *testing.T) {
	for _, size := range []int{0, 3, 128 << 10, 3<<20 + 1} {
		state, random := noise(1, size), rand.New(rand.NewPCG(1, 1))
		p := newPair(t, state, nil)
		p.tamper = func(b []byte) []byte { return b[:len(b)*min(random.IntN(5), 1)] }
		p.delivers(t, state)
	}
}

func TestOnlyTheDifferenceFromABaseIsSent(t *testing.T) {
	const size = 2 << 20
	base, zeros := noise(1, size), make([]byte, size)
	for name, c := range map[string]struct {
		state, base []byte
		most        int
	}{
		"the same":     {base, base, size / 100},
		"overwritten":  {slices.Concat(base[:5000], noise(2, 100), base[5100:]), base, size / 50},
		"put in":       {slices.Concat(noise(2, 7), base[:size/2], noise(3, 900), base[size/2:]), base, size / 50},
		"taken out":    {slices.Concat(base[3:size/2], base[size/2+50_001:]), base, size / 50},
		"grown":        {slices.Concat(base, zeros), base, size / 50},
		"zeros":        {zeros, zeros, size / 100},
		"unrelated":    {noise(2, size), base, size * 104 / 100},
		"a small base": {base, base[:100], size * 103 / 100},
		"empty":        {nil, base, size / 100},
	} {
		p := newPair(t, c.state, c.base)
		if p.delivers(t, c.state); p.bytes > c.most {
			t.Errorf("%s: %d bytes were sent", name, p.bytes)
		}
	}
}

func TestASpoiltDownloadIsCancelled(t *testing.T) {
	p := newPair(t, noise(1, 128<<10+5), nil)
	p.tamper = func(b []byte) []byte {
		b[len(b)-1]++
		return b
	}
	if err := p.run(); !errors.Is(err, transfer.ErrBadChunk) || p.download.Phase != transfer.Idle {
		t.Errorf("%v, in phase %d", err, p.download.Phase)
	}
}

func TestBothSidesGiveUpWithoutProgress(t *testing.T) {
	p := newPair(t, []byte("abc"), nil)
	for _, at := range []time.Duration{transfer.Patience, transfer.Patience + 1} {
		p.uploads.Tick(at)
		if late := at > transfer.Patience; p.uploads.Serves(2) == late || p.download.Stalled(at) != late {
			t.Errorf("at %v, the upload is held: %v", at, p.uploads.Serves(2))
		}
	}
}
