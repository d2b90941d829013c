package p2p_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func atNode(t *testing.T, c rendezvous.NodeConfig) (p2p.Options, *rendezvous.Node) {
	t.Parallel()
	c.Listen = "127.0.0.1:0"
	node, err := rendezvous.Listen(c)
	wantError(t, err, nil)
	t.Cleanup(func() { node.Close() })
	return p2p.Options{Game: options.Game, Rendezvous: node.Addr().String()}, node
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func hosted(t *testing.T, o p2p.Options, rules p2p.Rules) *p2p.Room {
	t.Helper()
	room, err := p2p.Host(patient(t), o, rules)
	wantError(t, err, nil)
	t.Cleanup(func() { room.Close() })
	return room
}

func TestPublicRoomsArePagedAndFiltered(t *testing.T) {
	o, _ := atNode(t, rendezvous.NodeConfig{})
	var want []string
	for i := range 5 {
		want = append(want, hosted(t, o, p2p.Rules{Players: 3, Public: true, Title: fmt.Sprint("room ", i), Tags: []string{"coop", "eu"}}).Code())
	}
	other := o
	other.Game = "test/2"
	hosted(t, other, p2p.Rules{Public: true, Tags: []string{"eu"}})
	hosted(t, o, p2p.Rules{Public: true, Tags: []string{"coop"}})
	hosted(t, o, p2p.Rules{Tags: []string{"eu"}})

	var got []string
	q, pages := p2p.Query{Tags: []string{"eu"}, Limit: 2}, 0
	for more := true; more; pages++ {
		page, err := p2p.Rooms(patient(t), o, q)
		wantError(t, err, nil)
		for _, r := range page.Rooms {
			got = append(got, r.Code)
		}
		q.After, more = page.Next, page.Next != ""
	}
	if slices.Sort(want); !slices.Equal(got, want) || pages != 3 {
		t.Errorf("%d pages had %v, want %v", pages, got, want)
	}

	guest, err := p2p.Join(patient(t), o, want[0])
	wantError(t, err, nil)
	defer guest.Close()
	for ctx := patient(t); ; {
		page, err := p2p.Rooms(ctx, o, p2p.Query{Tags: []string{"eu"}, Limit: 1})
		if wantError(t, err, nil); len(page.Rooms) == 1 && page.Rooms[0].Players == 2 {
			break
		}
	}
	_, err = p2p.Rooms(patient(t), o, p2p.Query{Limit: 51})
	wantError(t, err, p2p.ErrInvalid, "limit")
	_, err = p2p.Host(patient(t), o, p2p.Rules{Public: true, Title: "\x1b[2J"})
	wantError(t, err, p2p.ErrInvalid, "title")
}

func TestQuickMatchGoesOnWithoutWhoeverDeclinesOrCancels(t *testing.T) {
	o, node := atNode(t, rendezvous.NodeConfig{})
	var seekers sync.WaitGroup
	codes := make(chan string, 3)
	seek := func(ctx context.Context, rules p2p.Rules, accept func(context.Context, p2p.Offer) bool, want error) {
		seekers.Go(func() {
			room, err := p2p.QuickMatch(ctx, o, rules, accept)
			if wantError(t, err, want); room != nil {
				t.Cleanup(func() { room.Close() })
				codes <- room.Code()
			}
		})
	}
	picky, cancel := context.WithCancel(patient(t))
	var offers atomic.Int32
	declined := make(chan struct{}, 64)
	seek(picky, p2p.Rules{Players: 3}, func(context.Context, p2p.Offer) bool {
		offers.Add(1)
		declined <- struct{}{}
		return false
	}, context.Canceled)
	seek(picky, p2p.Rules{Players: 3, Tags: []string{"other"}}, nil, context.Canceled)
	seek(patient(t), p2p.Rules{Players: 3}, nil, nil)
	seek(patient(t), p2p.Rules{Players: 3}, nil, nil)
	<-declined
	seek(patient(t), p2p.Rules{Players: 3}, nil, nil)
	if a, b, c := <-codes, <-codes, <-codes; a != b || b != c || offers.Load() != 1 {
		t.Errorf("they are in %s, %s and %s, and the one who declined had %d offers", a, b, c, offers.Load())
	}
	cancel()
	seekers.Wait()
	for ctx := patient(t); node.Stats().Seekers > 0; time.Sleep(10 * ms) {
		wantError(t, ctx.Err(), nil)
	}
}

func TestAPasswordIsAskedByEveryHostAndCannotBeGuessedQuickly(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	with := func(password string) p2p.Options { return p2p.Options{Game: options.Game, Password: password} }
	host := tb.host(p2ptest.Machine{}, with("sesame"), p2p.Rules{Players: 4, MinPlayers: 1})
	tb.untilPlaying(tb.join(p2ptest.Machine{}, with("sesame")))
	code := host.Code()
	wantError(t, host.Close(), nil)
	tb.Run(6 * time.Second)

	_, err := tb.Join(p2ptest.Machine{}, with(""), code)
	wantError(t, err, p2p.ErrPassword, "none was given")
	// The simulated node rations nobody, so these come as if from many addresses.
	answered, start := 0, tb.Now()
	for range 500 {
		_, err = tb.Join(p2ptest.Machine{}, with("barley"), code)
		if wantError(t, err, p2p.ErrPassword); err.Error() == "wrong password: ask the host for the right one" {
			answered++
		}
	}
	if most := 257 + int((tb.Now()-start)/time.Second); answered < 256 || answered > most || most >= 500 {
		t.Errorf("%d guesses were answered in %v", answered, tb.Now()-start)
	}
	tb.Run(3 * time.Second)
	_, err = tb.Join(p2ptest.Machine{}, with("sesame"), code)
	wantError(t, err, nil)
}

func TestTheNodesRefusalsAreClear(t *testing.T) {
	o, node := atNode(t, rendezvous.NodeConfig{
		Limits: rendezvous.Limits{RoomsPerAddress: 1, PeersPerAddress: 3, GuessesPerMinute: 1, MessageBytes: 1000},
		Admit: func(a rendezvous.Applicant) error {
			if a.Credential != "key" || a.Game != options.Game {
				return signalling.ErrNotAdmitted
			}
			return nil
		},
	})
	refused := func(o p2p.Options, code string, want error, words string) {
		t.Helper()
		var err error
		if code == "" {
			_, err = p2p.Host(patient(t), o, p2p.Rules{})
		} else {
			_, err = p2p.Join(patient(t), o, code)
		}
		wantError(t, err, want, words)
		for ctx := patient(t); node.Stats().Connections > node.Stats().Members; time.Sleep(ms) {
			wantError(t, ctx.Err(), nil)
		}
	}
	refused(o, "", p2p.ErrNotAdmitted, "access key")
	o.Credential = string(make([]byte, 1000))
	refused(o, "", p2p.ErrLimit, "longer than")
	o.Credential = "key"
	code := hosted(t, o, p2p.Rules{Players: 9}).Code()
	refused(o, "", p2p.ErrLimit, "no more rooms")

	stranger := o
	stranger.Rendezvous = "127.0.0.1:1"
	refused(stranger, code+"@"+o.Rendezvous, p2p.ErrNotAdmitted, "access key")
	hidden := o
	hidden.RelayOnly = true
	node.Ration(true)
	refused(hidden, code, p2p.ErrLimit, "relay budget")
	for range 2 {
		guest, err := p2p.Join(patient(t), o, code)
		wantError(t, err, nil)
		for ctx, members := patient(t), guest.Peer()+1; node.Stats().Members < members; time.Sleep(ms) {
			wantError(t, ctx.Err(), nil)
		}
		if guest.Peer() == 2 {
			refused(o, code, p2p.ErrLimit, "no more connections")
			guest.Close()
		}
		defer guest.Close()
	}
	for range 3 {
		refused(o, "K7QX-M2PA-9TRD", p2p.ErrNoRoom, "")
	}
	refused(o, code, p2p.ErrLimit, "too many wrong codes")
}
