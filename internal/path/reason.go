package path

import "time"

// Reason is why a link is not direct.
type Reason byte

// The reasons. Each holds if it is true of either side.
const (
	NoReason      Reason = iota // the link is direct, or goes by the host as asked, or there is none
	Punching                    // the search is still going on
	RelayOnly                   // Config.RelayOnly is set
	UDPBlocked                  // the node is reached by TCP
	SymmetricNATs               // both NATs seem to give each destination a port of its own
	ProbingOff                  // only probing is left to try, and Config.NoProbing is set
	NoAnswer                    // everything was tried
	DirectFailed                // the direct route worked, and no longer does
	RelayFaster                 // the direct route works, but is slower or loses more
)

// String returns a word that programs may rely on, or "" for NoReason.
func (r Reason) String() string {
	if r > RelayFaster {
		r = NoReason
	}
	return [...]string{
		"", "punching", "relay_only", "udp_blocked", "symmetric_nats", "probing_off", "no_answer", "direct_failed", "relay_faster",
	}[r]
}

func (l *link) reason(now time.Duration) Reason {
	ours, theirs := l.r.facts(), l.holes.theirs
	switch either := ours | theirs; {
	case either&isRelayOnly != 0:
		return RelayOnly
	case l.passedOver(now):
		return RelayFaster
	case either&isOnTCP != 0:
		return UDPBlocked
	case l.search.worked():
		return DirectFailed
	case l.holes.round == 0 || now-l.search.busy < searchLull:
		return Punching
	case ours.seemsSymmetric() && theirs.seemsSymmetric():
		return SymmetricNATs
	case either&isNotProbing != 0 && (ours.seemsSymmetric() || theirs.seemsSymmetric()):
		return ProbingOff
	}
	return NoAnswer
}
