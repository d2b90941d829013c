package sidecar

import (
	"context"
	"sync"

	"github.com/tandem/tandem/p2p"
)

// maxLookups is how many calls of rooms may be under way.
const maxLookups = 4

// lookup is one of them.
type lookup struct {
	call call
	end  context.CancelFunc
}

type roomsParams struct {
	Game       string   `json:"game"`
	Credential string   `json:"credential"`
	Tags       []string `json:"tags"`
	After      string   `json:"after"`
	Limit      whole    `json:"limit"`
}

// RoomPage is a p2p.Page as JSON.
type RoomPage struct {
	Rooms []publicRoom `json:"rooms"`
	Next  string       `json:"next"`
}

type publicRoom struct {
	Code     string   `json:"code"`
	Title    string   `json:"title"`
	Tags     []string `json:"tags"`
	Players  int      `json:"players"`
	Seats    int      `json:"seats"`
	Playing  bool     `json:"playing"`
	Password bool     `json:"password"`
}

// NewRoomPage converts a page.
func NewRoomPage(page p2p.Page) RoomPage {
	result := RoomPage{Rooms: []publicRoom{}, Next: page.Next}
	for _, r := range page.Rooms {
		r.Tags = list(r.Tags)
		result.Rooms = append(result.Rooms, publicRoom(r))
	}
	return result
}

func (s *server) rooms(ctx context.Context, c call) error {
	var p roomsParams
	if err := c.decode(&p); err != nil {
		return err
	}
	options, err := memberParams{Game: p.Game, Credential: p.Credential}.options(s.config.Options)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.lookups) == maxLookups {
		return refuse(busy, "%d calls of rooms are under way; wait for their answers", maxLookups)
	}
	ctx, end := context.WithCancel(ctx)
	l := &lookup{c, end}
	s.lookups[l] = true
	s.searching.Go(func() {
		defer end()
		page, err := p2p.Rooms(ctx, options, p2p.Query{Tags: p.Tags, After: p.After, Limit: int(p.Limit)})
		s.mu.Lock()
		if delete(s.lookups, l); ctx.Err() != nil {
			err = refuse(cancelled, "the call of rooms was cancelled")
		}
		s.mu.Unlock()
		s.reply(c, NewRoomPage(page), err)
	})
	return nil
}

type quickParams struct {
	hostParams
	Confirm bool `json:"confirm"`
}

func (s *server) quickMatch(ctx context.Context, c call) error {
	var p quickParams
	if err := c.decode(&p); err != nil {
		return err
	}
	var accept func(context.Context, p2p.Offer) bool
	if p.Confirm {
		accept = s.offers.put
	}
	return s.found(ctx, c, p.hostParams, func(ctx context.Context, options p2p.Options, rules p2p.Rules) (*p2p.Room, error) {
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

func (o *offers) put(ctx context.Context, found p2p.Offer) (accepted bool) {
	answer := make(chan bool, 1)
	o.mu.Lock()
	o.count++
	o.open, o.answer, o.over = &offer{o.count, milliseconds(found.RTT)}, answer, ctx.Done()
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

type offered struct {
	Offer *offer `json:"offer"`
}

func (s *server) offer(c call) (any, error) {
	s.offers.mu.Lock()
	defer s.offers.mu.Unlock()
	return &offered{s.offers.current()}, c.decode(&struct{}{})
}

func (s *server) answerOffer(c call) (any, error) {
	var p struct {
		Number whole `json:"number"`
		Accept *bool `json:"accept"`
	}
	if err := c.decode(&p); err != nil {
		return nil, err
	}
	if p.Number == 0 || p.Accept == nil {
		return nil, refuse(invalidParams, `give the "number" of the offer, and "accept": true or false`)
	}
	o := &s.offers
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.current() == nil || o.open.Number != int(p.Number) {
		return nil, refuse(outOfOrder, "offer %d is not open: its group has broken up, or it has been answered", p.Number)
	}
	o.answer <- *p.Accept
	o.open = nil
	return struct{}{}, nil
}
