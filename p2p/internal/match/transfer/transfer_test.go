package transfer_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/parttest"
	"github.com/tandem/tandem/p2p/internal/match/transfer"
)

// pair is a host that gives a state, and a guest that wants it.
type pair struct {
	host, guest *parttest.Fixture
	uploads     *transfer.Uploads
	download    *transfer.Download
}

// newPair returns once the host's game has shared the state.
func newPair(t *testing.T, state []byte) pair {
	p := pair{host: parttest.New(t, 1, 2), guest: parttest.New(t, 2, 2)}
	p.host.Start()
	p.uploads = &transfer.Uploads{Room: &p.host.Room, Out: &p.host.Out, Events: &p.host.Events, Game: p.host.Game, Wrong: func() bool { return false }}
	p.download = &transfer.Download{Room: &p.guest.Room, Out: &p.guest.Out, Events: &p.guest.Events}
	p.download.Request(0, 1, control.Want{Frame: -1})
	p.uploads.Want(0, p.host.Room.Member(2), *p.guest.Take()[0].Want)
	p.uploads.Asked(0)
	if err := p.uploads.Shared(0, 0, state, true); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAStateCrossesInChunksWithFewInFlight(t *testing.T) {
	for _, size := range []int{0, 3, 128 << 10, 1<<20 + 1} {
		state := bytes.Repeat([]byte("abc"), size)[:size]
		p := newPair(t, state)
		for sent := p.host.Take(); len(sent) > 0; sent = p.host.Take() {
			if len(sent) > 5 {
				t.Fatalf("%d messages are in flight", len(sent))
			}
			for _, s := range sent {
				if s.Header != nil && p.download.Expects(1, *s.Header) {
					p.download.Begin(0, *s.Header)
				} else if _, err := p.download.Chunk(0, 1, s.Body); err != nil {
					t.Fatal(err)
				}
			}
			for _, s := range p.guest.Take() {
				p.uploads.Got(0, p.host.Room.Member(2), *s.Got)
			}
		}
		if p.download.Phase != transfer.Complete || !bytes.Equal(p.download.Take(), state) || p.uploads.Busy() {
			t.Errorf("a state of %d bytes has not arrived whole", size)
		}
	}
}

func TestASpoiltDownloadIsCancelled(t *testing.T) {
	for name, want := range map[string]error{"corrupt": transfer.ErrBadChunk, "lost": transfer.ErrLostChunk} {
		p := newPair(t, make([]byte, 128<<10+5))
		sent := p.host.Take()
		p.download.Begin(0, *sent[0].Header)
		chunk := sent[2].Body
		if name == "corrupt" {
			chunk = sent[1].Body
			chunk[len(chunk)-1]++
		}
		if _, err := p.download.Chunk(0, 1, chunk); !errors.Is(err, want) || p.download.Phase != transfer.Idle {
			t.Errorf("a %s chunk: %v, in phase %d", name, err, p.download.Phase)
		}
	}
}

func TestBothSidesGiveUpWithoutProgress(t *testing.T) {
	p := newPair(t, []byte("abc"))
	for _, at := range []time.Duration{transfer.Patience, transfer.Patience + 1} {
		p.uploads.Tick(at)
		if late := at > transfer.Patience; p.uploads.Busy() == late || p.download.Stalled(at) != late {
			t.Errorf("at %v, the upload is held: %v", at, p.uploads.Busy())
		}
	}
}
