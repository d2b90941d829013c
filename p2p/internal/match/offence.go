package match

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica"
)

// An offence is a message that no honest member sends, however late it comes, whichever release made
// it, and whatever a third member has told its sender. All else that makes no sense is only dropped.
//
// A barrier proves the sender to the receiver alone. So a host removes an offender on its own evidence,
// or on the word of most of the others. A guest shuts out only a host or a leader, which ends in an
// election if most do. It goes on taking what is sound from another guest, or the match would stall.

// conduct is what we hold against a member.
type conduct struct {
	offence  *roster.Why // its first
	reported bool        // to the host, on the present connection
	accusers []wire.ID   // on the host
}

// shunned reports whether we take nothing more from o.
func (o *other) shunned() bool { return o.offence != nil && o.gone == o.offence }

// blame notes an offence. what completes "it sent".
func (m *Match) blame(o *other, what string) {
	if m.malformed++; o == nil || o.offence != nil || m.ended != nil {
		return
	}
	o.offence = &roster.Why{Reason: roster.Misbehaved, Text: "it sent " + what}
	m.log.Warn("a peer has sent what no Tandem would", "peer", o.Peer, "offence", what)
	m.reviewOffenders()
}

// Blame takes the World's word on an offence.
func (m *Match) Blame(now time.Duration, peer replica.Peer, what string) {
	m.now = now
	for _, o := range m.others {
		if worldPeer(&o.Member) == peer && o.offence == nil {
			m.blame(o, what)
		}
	}
}

// reviewOffenders treats each as its role and ours now demand.
func (m *Match) reviewOffenders() {
	inCharge := func(id wire.ID) bool { return id == m.roster.Host || id == m.book.Leader() }
	for _, o := range m.others {
		switch host := m.other(m.roster.Host); {
		case o.offence == nil:
		case inCharge(o.ID) || inCharge(m.net.Self):
			o.gone = o.offence
		case o.shunned():
			o.gone = nil
		case !o.reported && host != nil && host.connected && m.self.Present:
			o.reported = true
			m.post(host.ID, message{Accuse: o.ID})
		}
	}
}

// forgetReports has the offenders reported again, to a new host or on a new connection.
func (m *Match) forgetReports() {
	for _, o := range m.others {
		o.reported = false
	}
}

// accused takes a guest's word against another. It may have heard before us that we are the host.
func (m *Match) accused(by, o *other) {
	if o == nil || o == by || o.gone != nil {
		return
	}
	o.accusers = slices.DeleteFunc(o.accusers, func(id wire.ID) bool { return id == by.ID || m.other(id) == nil })
	o.accusers = append(o.accusers, by.ID)
}

// convicted reports whether more than half of the other present members accuse o. We count among
// those, and have seen nothing, so one accuser is never enough.
func (m *Match) convicted(o *other) bool {
	if len(o.accusers) == 0 {
		return false
	}
	jury, against := 1, 0
	for _, juror := range m.others {
		if juror == o || !juror.Present {
			continue
		}
		if jury++; slices.Contains(o.accusers, juror.ID) {
			against++
		}
	}
	return 2*against > jury
}

// impossible says what is so about a member's message, or returns "". It passes the numbers that a
// member only repeats after another.
func (msg *message) impossible(from wire.ID) string {
	frame := func(f int) bool { return f >= 0 && f < 1<<30 }
	count := func(n int) bool { return n >= 0 && n <= roster.MaxMembers }
	switch w := msg.Wish; {
	case msg.Hello != nil && !seatable(msg.Hello.Players), w != nil && (!seatable(w.Profiles) || !seatable(w.Add)):
		return "more players, or larger profiles, than a room holds"
	case w != nil && w.ID != from:
		return "a request in another's name"
	case w != nil && w.Finish != nil && (*w.Finish < 0 || *w.Finish >= maxFinish),
		msg.Report != nil && !frame(msg.Report.Settled), msg.Offer != nil && !frame(msg.Offer.Frame):
		return "a frame that no match reaches"
	case msg.Offer != nil && msg.Offer.Size < 0, msg.Links != nil && (!count(msg.Links.Guests) || !count(msg.Links.Failed)):
		return "an impossible count"
	}
	return ""
}

func seatable(players []roster.Profile) bool {
	return len(players) <= rollback.MaxTickOnlySeats && !slices.ContainsFunc(players, func(p roster.Profile) bool { return p.Validate() != nil })
}
