package conduct_test

import (
	"testing"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/conduct"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/parttest"
)

func newOffences(f *parttest.Fixture) *conduct.Offences {
	return &conduct.Offences{Room: &f.Room, Monitor: f.Monitor, Out: &f.Out, Connected: func(wire.ID) bool { return true }}
}

func TestAGuestShunsItsHostAndReportsAnotherGuest(t *testing.T) {
	f := parttest.New(t, 2, 3)
	o := newOffences(f)
	o.Blame(3, "nonsense")
	o.Review()
	if sent := f.Take(); len(sent) != 1 || sent[0].To != 1 || sent[0].Accuse != 3 || o.Shunned(3) != nil {
		t.Errorf("for a guest, it has sent %+v", sent)
	}
	o.Blame(1, "nonsense")
	if o.Shunned(1) == nil || !f.Monitor.Dead(1) {
		t.Error("it still heeds the host")
	}
}

func TestItTakesMostOfTheOthersToConvict(t *testing.T) {
	o := newOffences(parttest.New(t, 1, 4))
	o.Accused(2, 4)
	o.Accused(2, 4)
	once := o.Convicted(4)
	o.Accused(3, 4)
	if once || !o.Convicted(4) {
		t.Errorf("convicted by one: %v, by two: %v", once, o.Convicted(4))
	}
}

func TestARemovalIsHeldUntilTheRosterHasItsBan(t *testing.T) {
	f := parttest.New(t, 2, 3)
	r := conduct.Removals{Room: &f.Room, Monitor: f.Monitor, Out: &f.Out}
	r.Take(control.Removal{Identity: parttest.Identity(3)})
	if !f.Monitor.Dead(3) || r.Ban() != nil {
		t.Fatal("a member is dropped, and not banned by itself")
	}
	f.Commit(roster.Command{Drop: &roster.Drop{Left: []roster.Leaver{{ID: 3, Why: roster.Why{Reason: roster.Quit}}}}})
	f.Commit(*r.Ban())
	r.Review()
	if r.Pending() || !f.Room.Refuses(parttest.Identity(3)) {
		t.Error("one that had quit meanwhile is not banned")
	}
}
