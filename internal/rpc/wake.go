package rpc

import (
	"context"

	"github.com/tandem/tandem/p2p"
)

type wakeResult struct {
	enterResult
	// Rejoined says that the game has entered the room anew, as by join.
	Rejoined bool `json:"rejoined"`
}

// wake hands the room to its stay's goroutine. Until that answers, the stay is as it was while it was being entered.
func (p *Peer) wake(c call, _ *struct{}) (any, error) {
	st, err := p.stays.entered()
	if err != nil {
		return nil, err
	}
	st.interrupt()
	p.stays.mu.Lock()
	defer p.stays.mu.Unlock()
	st.room, st.entry = nil, c
	st.wakes <- struct{}{}
	return later{}, nil
}

// wake, on a stay's goroutine, returns the room that is then open, if any, and the call's result.
func (s *stays) wake(ctx context.Context, st *stay, old *p2p.Room) (room *p2p.Room, result any, err error) {
	s.watch(nil)
	room = old
	_, err = s.enter(ctx, st, func(ctx context.Context) (*p2p.Room, error) {
		woken, err := old.Wake(ctx)
		if err != nil {
			return nil, err
		}
		if woken != old {
			s.mu.Lock()
			defer s.mu.Unlock()
			st.roomState = roomState{}
		}
		room = woken
		return room, nil
	})
	if err != nil {
		return room, nil, err
	}
	s.watch(room)
	return room, wakeResult{newEnterResult(room), room != old}, nil
}
