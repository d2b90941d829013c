package admission_test

import (
	"bytes"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/admission"
	"github.com/tandem/tandem/p2p/internal/match/conduct"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/links"
	"github.com/tandem/tandem/p2p/internal/match/parttest"
	"github.com/tandem/tandem/sync/replica"
)

func newGate(f *parttest.Fixture) (*admission.Gate, control.Hello) {
	entry := &admission.Entry{Room: &f.Room}
	entry.Follow(0, nil)
	hello := control.Hello{
		Protocols: control.Protocols, Game: "g", Players: make([]roster.Profile, 1), Secret: entry.Invitation().Secret, Keys: make([]byte, path.KeyShareSize),
	}
	return &admission.Gate{Room: &f.Room, Monitor: f.Monitor, Entry: entry, Removals: &conduct.Removals{}, Out: &f.Out, Events: &f.Events, Log: slog.New(slog.DiscardHandler), Own: hello}, hello
}

func TestWhomAGateTurnsAway(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*control.Hello)
		want   error
	}{
		"another game":   {func(h *control.Hello) { h.Game = "h" }, control.ErrMismatch},
		"a wrong secret": {func(h *control.Hello) { h.Secret = new(*h.Secret + 1) }, control.ErrNoRoom},
		// A guest holds a hello for 20 s, and this one takes fifteen times the memory that it took to send.
		"a crowd": {func(h *control.Hello) { h.Players = make([]roster.Profile, 1000) }, control.ErrRoomFull},
	} {
		f := parttest.New(t, 2, 2)
		gate, hello := newGate(f)
		c.change(&hello)
		gate.Connected(0, 9, parttest.Identity(9))
		gate.Receive(0, 9, control.Message{Hello: &hello})
		if refusal := f.Take()[0].Refusal; refusal == nil || !errors.Is(refusal.Explain(hello), c.want) || gate.Take(9) != nil {
			t.Errorf("%s was answered by %+v", name, refusal)
		}
	}
}

func TestTheGameHearsOfAMismatchOnceASecond(t *testing.T) {
	for want, change := range map[string]func(*control.Hello){
		"protocol: the joiner speaks version 1 of the Tandem protocol, and this room version 2": func(h *control.Hello) { *h = control.Hello{Protocols: wire.Versions{1}} },
		`game: the joiner plays "h\x1b" and this room "g"`:                                      func(h *control.Hello) { h.Game = "h\x1b" },
		`schema: the schemas differ: this peer lacks the component "ship"`:                      func(h *control.Hello) { h.Schema = replica.Fingerprint{{Name: "ship"}} },
	} {
		f := parttest.New(t, 1, 2)
		gate, hello := newGate(f)
		change(&hello)
		f.Events.Take()
		for now := time.Duration(0); now < 2*time.Second; now += 100 * time.Millisecond {
			gate.Connected(now, 9, parttest.Identity(9))
			gate.Receive(now, 9, control.Message{Hello: &hello})
		}
		if got := f.Events.Take(); len(got) != 2 || got[0].Type != event.Mismatched || !strings.HasPrefix(got[0].Reason+": "+got[0].Text, want) {
			t.Errorf("got %+v, want two of %s", got, want)
		}
	}
}

func TestAGuestSendsAJoinerToTheHostWhoProposesIt(t *testing.T) {
	for self := range wire.ID(2) {
		f := parttest.New(t, 1+self, 2)
		gate, hello := newGate(f)
		gate.Connected(0, 9, parttest.Identity(9))
		gate.Receive(0, 9, control.Message{Hello: &hello})
		answer := f.Take()[0]
		if !f.Room.Hosting() {
			if answer.Redirect == nil || answer.Redirect.ID != 1 {
				t.Errorf("the guest answered %+v", answer)
			}
			continue
		}
		first, again := gate.Admit(), gate.Admit()
		f.Settle()
		if !answer.Wait || !first || again || f.Room.Member(9) == nil {
			t.Errorf("the host answered %+v, and proposed it: %v and then %v", answer, first, again)
		}
	}
}

func TestAnIdentityThatComesAgainIsADuplicateOrARestart(t *testing.T) {
	for _, alive := range []bool{true, false} {
		f := parttest.New(t, 1, 2)
		gate, hello := newGate(f)
		gate.Connected(0, 9, parttest.Identity(2))
		gate.Receive(0, 9, control.Message{Hello: &hello})
		if alive {
			f.Monitor.Heard(1500*time.Millisecond, 2, false)
		}
		gate.Tick(2 * time.Second)
		if refusal := slices.Concat(f.Take(), []parttest.Sent{{}})[1].Refusal; (refusal != nil && refusal.Duplicate) != alive || f.Monitor.Restarted(2) == alive {
			t.Errorf("alive %v: refused with %+v, restarted %v", alive, refusal, f.Monitor.Restarted(2))
		}
	}
}

func TestAJoinerTriesOneContactAfterAnotherAndGivesUp(t *testing.T) {
	f := parttest.New(t, 1, 1)
	contact := func(id wire.ID) signalling.Contact {
		return signalling.Contact{ID: id, Identity: parttest.Identity(id)}
	}
	j := admission.NewJoiner(0, 9, control.Hello{}, []signalling.Contact{contact(2), contact(3)}, &f.Out, func(wire.ID) []byte { return nil })
	err := errors.Join(j.Tick(0), j.Tick(500*time.Millisecond))
	j.Connected(500*time.Millisecond, 2)
	_, redirectErr := j.Receive(550*time.Millisecond, 2, control.Message{Redirect: new(contact(7))})
	if err = errors.Join(err, redirectErr, j.Tick(time.Second), j.Tick(10*time.Second)); err != nil || !slices.Equal(f.Dialled, []wire.ID{2, 7, 3}) {
		t.Errorf("it has dialled %v: %v", f.Dialled, err)
	}
	if err := j.Tick(20 * time.Second); !errors.Is(err, control.ErrUnreachable) || j.Expects(2, parttest.Identity(3)) {
		t.Errorf("in the end: %v", err)
	}
}

func TestACodeThatAnotherMatchHoldsIsReplaced(t *testing.T) {
	f := parttest.New(t, 1, 1)
	e := &admission.Entry{Room: &f.Room}
	e.Follow(0, nil)
	e.Listed(0, e.Revision, true)
	if e.NeedsKey(7*time.Second) || !e.NeedsKey(8*time.Second) {
		t.Fatal("want a new key after 8 s")
	}
	old, key := f.Room.Roster, e.NewKey(f.Room.Rules, bytes.Repeat([]byte{1}, 32))
	f.Commit(roster.Command{Rekey: &key})
	e.Follow(8*time.Second, old)
	if e.NeedsKey(8*time.Second) || e.Tick(8*time.Second) || !e.Tick(9*time.Second) || e.Listing().Code != key.Code {
		t.Errorf("want a move a second later, got %+v", e.Listing())
	}
}

func TestAFounderWelcomesASilentMemberLessAndLessOften(t *testing.T) {
	f := parttest.New(t, 1, 2)
	router := path.New(path.Config{Self: 1, Entropy: rand.NewChaCha8([32]byte{})})
	table := links.NewTable(links.Config{Room: &f.Room, Monitor: f.Monitor, Router: router, Out: &f.Out})
	table.Add(0, f.Room.Member(2))
	table.Opened(0, 2)
	f.Take()
	welcomer := admission.NewWelcomer(table, &admission.Entry{Room: &f.Room})
	now := time.Minute
	welcomes := func(d time.Duration) int {
		for end := now + d; now < end; now += control.Interval {
			if err := welcomer.Send(now); err != nil {
				t.Fatal(err)
			}
		}
		return len(f.Take())
	}
	for range 2 {
		welcomer.SetFounder(true)
		if first, next, last := welcomes(time.Second), welcomes(30*time.Second), welcomes(10*time.Second); first < 3 || next > 15 || last != 2 {
			t.Errorf("%d welcomes in a second, %d in the next 30 and %d in 10 more", first, next, last)
		}
	}
}
