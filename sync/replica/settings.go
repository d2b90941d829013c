package replica

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// Settings say how an entity, or a whole group, is sent.
type Settings struct {
	// Priority is its share of the budget when that is short. The default is 1.
	Priority float64
	// Every is the least time between two sends, if that is to be longer than the send rate's.
	Every time.Duration
	// ResendAfterLoss sends a value again only once it is known to be lost. That takes fewer
	// bytes for rare changes, and a round trip longer to mend a loss. By default a value is
	// sent until it is acknowledged.
	ResendAfterLoss bool
	// Allow, unless it is nil, lists the only peers that see it. Deny lists some that do not.
	Allow, Deny []int
}

var errInvalidSettings = fmt.Errorf("%w settings", ErrInvalid)

func (s *Settings) check() error {
	if !(s.Priority >= 0 && s.Priority <= math.MaxFloat32) || s.Every < 0 || s.Every > time.Minute {
		return fmt.Errorf("%w settings: the priority %v must not be negative, and the time %v between sends is a minute at most", ErrInvalid, s.Priority, s.Every)
	}
	for _, peers := range [...][]int{s.Allow, s.Deny} {
		if len(peers) > maxListed || slices.ContainsFunc(peers, func(peer int) bool { return peer < 0 || peer >= maxCounter }) {
			return fmt.Errorf("%w settings: a list holds the numbers of up to %d peers", ErrInvalid, maxListed)
		}
	}
	return nil
}
