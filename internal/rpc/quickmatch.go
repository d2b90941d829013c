package rpc

import (
	"context"
	"sync"

	"github.com/tandem/tandem/p2p"
)

type quickParams struct {
	hostParams
	Confirm bool `json:"confirm"`
}

func (p *Peer) quickMatch(c call, params *quickParams) (any, error) {
	var accept func(context.Context, p2p.Offer) bool
	if params.Confirm {
		accept = p.offers.put
	}
	return later{}, p.openRoom(c, &params.hostParams, func(ctx context.Context, options p2p.Options, rules p2p.Rules) (*p2p.Room, error) {
		return p2p.QuickMatch(ctx, options, rules, accept)
	})
}

// offers holds the group that a quick match has found, while the game decides.
type offers struct {
	mu     sync.Mutex
	count  int
	open   *offer
	answer chan bool
	over   <-chan struct{} // closed when the offer's search ends, or its group breaks up
}

// current, under the lock, returns the offer that can be answered, or nil.
func (o *offers) current() *offer {
	select {
	case <-o.over:
		return nil
	default:
		return o.open
	}
}

type offer struct {
	Number int     `json:"number"`
	RTTMS  float64 `json:"rtt_ms"`
}

// put shows the game a group, and waits for its decision.
func (o *offers) put(ctx context.Context, found p2p.Offer) (accepted bool) {
	answer := make(chan bool, 1)
	o.mu.Lock()
	o.count++
	o.open = &offer{o.count, milliseconds(found.RTT)}
	o.answer = answer
	o.over = ctx.Done()
	o.mu.Unlock()
	select {
	case accepted = <-answer:
	case <-ctx.Done():
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.open = nil
	return accepted
}

type offerResult struct {
	Offer *offer `json:"offer"`
}

func (p *Peer) offer(call, *struct{}) (any, error) {
	p.offers.mu.Lock()
	defer p.offers.mu.Unlock()
	return &offerResult{p.offers.current()}, nil
}

type answerParams struct {
	Number integer `json:"number"`
	Accept *bool   `json:"accept"`
}

func (p *Peer) answerOffer(_ call, params *answerParams) (any, error) {
	if params.Number == 0 || params.Accept == nil {
		return nil, refuse(invalidParams, `give the "number" of the offer, and "accept": true or false`)
	}
	return struct{}{}, p.offers.decide(int(params.Number), *params.Accept)
}

func (o *offers) decide(number int, accept bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.current() == nil || o.open.Number != number {
		return refuse(outOfOrder, "offer %d is not open: its group has broken up, or it has been answered", number)
	}
	o.answer <- accept
	o.open = nil
	return nil
}
