package replica

import (
	"cmp"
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

// Configure replaces the settings of one of our entities, and so of its whole group.
func (w *World) Configure(id Entity, s Settings) error {
	w = w.home(id)
	e, err := w.owned(id)
	if err != nil {
		return err
	}
	every, listed := e.group.every, e.group.footprint()
	if err := w.roomToOwn((s.footprint()-listed)*len(e.group.members), ownShare, errInvalidSettings); err != nil {
		return err
	}
	if err := w.configure(e.group, s); err != nil {
		return err
	}
	for _, m := range e.group.members {
		// Whoever may have to adopt the group needs its settings.
		if w.reviewAll(m); every != e.group.every || e.group.Terms != 0 {
			w.redefine(m)
		}
		w.resized(m)
	}
	return nil
}

func (w *World) configure(g *group, s Settings) error {
	if err := s.check(); err != nil {
		return err
	}
	s.Priority, s.Allow, s.Deny = cmp.Or(s.Priority, 1), slices.Clone(s.Allow), slices.Clone(s.Deny)
	g.Settings, g.every = s, int((s.Every+w.period/2)/w.period)
	return nil
}
