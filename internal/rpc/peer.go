package rpc

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/p2p"
)

// Config is what the program that runs a Peer decides. The game decides the rest.
type Config struct {
	Version string      // reported by hello
	Options p2p.Options // for every room; each host or join adds the game's choices
	// Page is the address of a page of plots, for hello to report.
	Page string
	// Watch, if it is set, is called with each room as it is entered, and with nil as it is left.
	Watch func(*p2p.Room)
	// Host, if it is set, stands in for p2p.Host.
	Host func(context.Context, p2p.Options, p2p.Rules) (*p2p.Room, error)
	// Release, if it is set, is told how many bytes a finished state transfer has left as garbage.
	Release func(bytes int)
}

// Peer carries out one game's calls. It is in at most one room at a time.
type Peer struct {
	config Config
	life   context.Context
	stop   context.CancelFunc

	stays   *stays
	lookups lookups
	offers  offers
}

// New returns a Peer that is in no room. Ending the context leaves the room as Close does, but may
// be done from any goroutine.
func New(ctx context.Context, config Config) *Peer {
	if config.Host == nil {
		config.Host = p2p.Host
	}
	p := &Peer{config: config, stays: newStays(config)}
	p.life, p.stop = context.WithCancel(ctx)
	return p
}

// handle carries out a call, and answers it unless a goroutine has taken that over.
func (p *Peer) handle(c call) {
	if c.ID == nil {
		// JSON-RPC forbids an answer to a notification, so its failure is kept for later.
		c.reply = func(_ any, err error) {
			if err != nil {
				p.stays.notificationFailed(c.Method, asError(err))
			}
		}
	}
	result, err := p.dispatch(c)
	if err != nil || result != (later{}) {
		c.reply(result, err)
	}
}

// Close begins to leave the room, and cancels every call that is under way. It does not wait for
// either. It is the last call on the caller's goroutine.
func (p *Peer) Close() {
	p.stays.leave(nil)
	p.stop()
}

// Wait may be called from any goroutine, after Close or the end of the context. It returns once the room
// is closed and the last answers are given, but waits no longer than patience for those answers.
func (p *Peer) Wait(patience time.Duration) {
	over := p.stays.awaitClosed()
	answered := make(chan struct{})
	go func() {
		defer guard.Catch()
		<-over
		p.lookups.running.Wait()
		close(answered)
	}()
	select {
	case <-answered:
	case <-time.After(patience):
	}
}

type cancelParams struct {
	ID json.RawMessage `json:"id"`
}

type cancelResult struct {
	Cancelled bool `json:"cancelled"`
}

func (p *Peer) cancel(_ call, params *cancelParams) (any, error) {
	if params.ID == nil || !validID(params.ID) {
		return nil, refuse(invalidParams, `parameter "id" must be the id of the call to cancel`)
	}
	entering, listing := p.stays.cancel(params.ID), p.lookups.cancel(params.ID)
	return cancelResult{entering || listing}, nil
}

func (p *Peer) leave(c call, _ *struct{}) (any, error) {
	if c.Method == inLookBack+"leave" {
		st, err := p.stays.entered()
		if err == nil {
			st.closeLookBack()
		}
		return leaveResult{}, err
	}
	if !p.stays.leave(&c) {
		return nil, refuse(outOfOrder, "not in a room, so there is none to leave")
	}
	return later{}, nil
}
