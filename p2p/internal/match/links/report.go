package links

import (
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// rttStep is the least difference in round trip that counts.
const rttStep = 20 * time.Millisecond

// Report keeps the host up to date on our paths and our line, where it has a topology or a successor to choose.
func (t *Table) Report(now time.Duration, uplink control.Uplink) {
	room := t.Room
	if !t.Connected(room.Host) || room.Self.Spectator || room.OtherPlayers() < 2 {
		return
	}
	report := control.Links{Uplink: uplink}
	var sum time.Duration
	linked, everyone := 0, !room.ServedForGood
	for other := range room.Others() {
		if other.Spectator || !everyone && !room.MayVote(other) { // all have links to the voters, so these compare
			continue
		}
		rtt := t.RTT(now, other.ID)
		if rtt > 0 {
			sum, linked = sum+rtt, linked+1
		}
		if other.ID == room.Host || !other.Present {
			continue
		}
		report.Guests++
		if l := t.links[other.ID]; l.route != path.Direct && l.why != path.NoReason && l.why != path.Punching && l.why != path.RelayFaster {
			report.Failed++
		}
	}
	// A mean that wanders around a step is no news. Nor is one that follows our own queue, which each report would lengthen.
	mean := sum/time.Duration(max(linked, 1)) + rttStep
	report.RTT = t.reported.RTT
	if report.RTT == 0 || !t.Overloaded && (mean-time.Duration(report.RTT)*rttStep).Abs() > rttStep {
		report.RTT = int(mean.Round(rttStep) / rttStep)
	}
	if report != t.reported {
		t.reported = report
		t.Out.Post(room.Host, control.Message{Links: new(report)})
	}
}

// Resend has the next Report sent in any case, for a new host or on a new stream.
func (t *Table) Resend() { t.reported = control.Links{} }
