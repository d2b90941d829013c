package rpc

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/p2p"
)

// maxLookups is how many calls of rooms may be under way.
const maxLookups = 4

// lookups are the calls of rooms that are under way, each on a goroutine of its own.
type lookups struct {
	running guard.Group

	mu      sync.Mutex
	pending []*lookup
}

type lookup struct {
	id  json.RawMessage
	end context.CancelFunc
}

// begin starts to ask the node, and answers the call when that is done.
func (ls *lookups) begin(ctx context.Context, c call, options p2p.Options, query p2p.Query) error {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if len(ls.pending) == maxLookups {
		return refuse(busy, "%d calls of rooms are under way; wait for their answers", maxLookups)
	}
	ctx, end := context.WithCancel(ctx)
	l := &lookup{c.ID, end}
	ls.pending = append(ls.pending, l)
	ls.running.Go(func() {
		defer end()
		page, err := p2p.Rooms(ctx, options, query)
		ls.mu.Lock()
		ls.pending = slices.DeleteFunc(ls.pending, func(other *lookup) bool { return other == l })
		if ctx.Err() != nil {
			err = refuse(cancelled, "the call of rooms was cancelled")
		}
		ls.mu.Unlock()
		c.reply(NewRoomPage(page), err)
	})
	return nil
}

func (ls *lookups) cancel(id json.RawMessage) (found bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range ls.pending {
		if sameID(id, l.id) {
			l.end()
			found = true
		}
	}
	return found
}

type roomsParams struct {
	Game       string   `json:"game"`
	Credential string   `json:"credential"`
	Tags       []string `json:"tags"`
	After      string   `json:"after"`
	Limit      integer  `json:"limit"`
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

// NewRoomPage puts a page in the wire format.
func NewRoomPage(page p2p.Page) RoomPage {
	result := RoomPage{Rooms: []publicRoom{}, Next: page.Next}
	for _, r := range page.Rooms {
		r.Tags = list(r.Tags)
		result.Rooms = append(result.Rooms, publicRoom(r))
	}
	return result
}

func (p *Peer) rooms(c call, params *roomsParams) (any, error) {
	options, err := memberParams{Game: params.Game, Credential: params.Credential}.options(p.config.Options)
	if err != nil {
		return nil, err
	}
	return later{}, p.lookups.begin(p.life, c, options, p2p.Query{Tags: params.Tags, After: params.After, Limit: int(params.Limit)})
}
