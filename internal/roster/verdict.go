package roster

import (
	"cmp"
	"slices"

	"github.com/tandem/tandem/internal/wire"
)

// A member that needs more than maxStrikes repairs, each within strikeSeconds of the one
// before, has a game that is not deterministic. Repairing it further helps nobody.
const maxStrikes, strikeSeconds = 3, 30

// Verdict says whose states are wrong since a frame, and whose is right.
type Verdict struct {
	Frame  int
	Losers []wire.ID
	Donor  wire.ID
}

// Record is a member's history of desyncs.
type Record struct {
	// Repairs rises each time that it is to replace its state.
	Repairs int `json:",omitzero"`
	// Diverged means that its state is wrong, and will stay so.
	Diverged          bool `json:",omitzero"`
	Strikes, StruckAt int  `json:",omitzero"`
}

// Vote is a member's checksum of the frame in question.
type Vote struct {
	ID  wire.ID
	Sum uint32
}

// Judge finds for the checksum with the most votes. A tie goes to the earliest vote, which
// should be the host's.
func Judge(frame int, votes []Vote) Verdict {
	count := func(v Vote) (n int) {
		for _, other := range votes {
			if other.Sum == v.Sum {
				n++
			}
		}
		return n
	}
	verdict := Verdict{Frame: frame}
	if len(votes) == 0 {
		return verdict
	}
	winner := slices.MaxFunc(votes, func(a, b Vote) int { return cmp.Compare(count(a), count(b)) })
	verdict.Donor = winner.ID
	for _, v := range votes {
		if v.Sum != winner.Sum {
			verdict.Losers = append(verdict.Losers, v.ID)
		}
	}
	return verdict
}

func (r *Roster) applyVerdict(v Verdict) {
	r.Version++
	r.Verdict, r.Audited = v, r.Version
	for _, id := range v.Losers {
		m := r.Member(id)
		if m == nil || !m.Present {
			continue
		}
		if v.Frame-m.StruckAt > strikeSeconds*r.Rules.TickRate {
			m.Strikes = 0
		}
		m.Strikes++
		m.StruckAt = v.Frame
		if r.Rules.NoRepair || m.Strikes > maxStrikes {
			m.Diverged = true
		} else {
			m.Repairs++
		}
	}
}
