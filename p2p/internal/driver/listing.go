package driver

import (
	"log/slog"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/nodeclient"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/p2p/internal/match/admission"
)

const (
	// relistEvery paces the question whether a held code has come free, and the
	// retries after a refusal.
	relistEvery = time.Second
	// knockEvery keeps the entry of a spectator that has no key to register with. The node ends it after a minute.
	knockEvery = 20 * time.Second
	// farewell keeps the relay open for the goodbyes of a match that has ended.
	farewell = time.Second
)

// listed is a match, as far as the node's entry goes.
type listed interface {
	Listing() (admission.Listing, bool)
	ListingRevision() int
	Listed(now time.Duration, revision int, held bool)
}

// listing keeps our entry at the node in step with a match, until that ends.
type listing struct {
	client    *nodeclient.Client
	spectator bool
	logger    *slog.Logger

	match    listed           // nil while it follows none
	revision int              // of the match's listing, as last asked about
	call     *nodeclient.Call // under way
	due      time.Duration    // when to ask again, or to give the entry up if the match has ended
	ended    bool
}

func (l *listing) follow(m listed) { l.match = m }

// refresh asks again at once, to learn whether another lineage holds the code.
func (l *listing) refresh() {
	if l.call == nil && !l.ended {
		l.due = 0
	}
}

func (l *listing) deadline() time.Duration {
	switch {
	case l.match == nil:
		return clock.Never
	case l.call != nil && l.call.Done, l.call == nil && !l.ended && l.revision != l.match.ListingRevision():
		return 0
	}
	return l.due
}

func (l *listing) tick(now time.Duration) {
	switch {
	case now < l.deadline():
	case l.call != nil && l.call.Done:
		l.answered(now)
	case l.ended: // a game that stays open must neither draw joiners nor hold the code
		l.client.Close()
		l.match = nil
	default:
		l.ask(now, l.match)
	}
}

// ask registers, or knocks if we have no key, in place of any call that has gone unanswered.
func (l *listing) ask(now time.Duration, m listed) *nodeclient.Call {
	entry, open := m.Listing()
	l.revision, l.due = m.ListingRevision(), now+askTimeout
	switch {
	case !open:
		l.call = nil
		l.ended = true
		l.due = now + farewell
	case entry.Key == nil:
		l.call = l.client.Knock(now, entry.Code)
	default:
		l.call = l.client.Register(now, entry.Key, signalling.Role{Lineage: entry.Lineage, Host: entry.Host, Term: entry.Term}, entry.Advert)
	}
	return l.call
}

func (l *listing) answered(now time.Duration) {
	call := l.call
	l.call, l.due = nil, clock.Never
	if call.Err != nil {
		l.logger.Warn("cannot register with the node", "error", call.Err)
	} else {
		l.match.Listed(now, l.revision, call.Held)
	}
	if call.Held || call.Err != nil {
		l.due = now + relistEvery
	} else if l.spectator {
		l.due = now + knockEvery
	}
}
