package online

import (
	"context"
	"time"

	"github.com/tandem/tandem/internal/rendezvous"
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

// keepListed keeps our entry at the node in step with the match, until that ends.
func (e *endpoint) keepListed() {
	for again := (<-chan time.Time)(nil); ; {
		select {
		case <-e.relist:
		case <-again:
		case <-e.ctx.Done():
			return
		}
		if e.ended() {
			e.unlist()
			return
		}
		held, err := e.list(e.ctx)
		if err != nil && e.ctx.Err() == nil {
			e.player.Logger.Warn("cannot register with the node", "error", err)
		}
		if again = nil; held || err != nil {
			again = time.After(relistEvery)
		} else if e.player.Spectate {
			again = time.After(knockEvery)
		}
	}
}

func (e *endpoint) ended() bool {
	e.Lock()
	defer e.Unlock()
	_, open := e.match.Listing()
	return !open
}

// list registers once, and tells the match whether another holds its code.
func (e *endpoint) list(ctx context.Context) (held bool, err error) {
	e.Lock()
	l, open := e.match.Listing()
	revision := e.match.ListingRevision()
	if open {
		select {
		case <-e.relist: // this answers it
		default:
		}
	}
	e.Unlock()
	err = e.ask(ctx, func(ctx context.Context) (err error) {
		if l.Key == nil {
			_, err = e.client.Knock(ctx, l.Code)
			return err
		}
		held, err = e.client.Register(ctx, l.Key, rendezvous.Role{Lineage: l.Lineage, Host: l.Host, Term: l.Term}, l.Advert)
		return err
	})
	if err != nil {
		return false, err
	}
	e.Lock()
	defer e.Unlock()
	e.match.Listed(e.Now(), revision, held)
	return held, nil
}

// unlist gives the entry up, so that a game that stays open neither draws joiners
// nor holds the code.
func (e *endpoint) unlist() {
	select {
	case <-time.After(farewell):
		e.client.Close()
	case <-e.ctx.Done():
	}
}
