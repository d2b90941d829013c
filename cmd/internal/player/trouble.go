package player

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/p2p"
)

// stallPatience outlasts the election of a host, which is no trouble of this player's.
const stallPatience = 1500 * time.Millisecond

// trouble follows what keeps a player from the match.
type trouble struct {
	mu        sync.Mutex
	status    p2p.Status
	since     time.Time // when the status began
	lasting   bool      // it began more than stallPatience ago
	split     bool      // and nobody has joined since
	dismissal string    // in words
	ended     bool
}

func (t *trouble) follow(now time.Time, self int, tick p2p.Tick) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if tick.Status != t.status {
		t.status, t.since = tick.Status, now
	}
	t.lasting = now.Sub(t.since) > stallPatience
	for _, e := range tick.Events {
		switch {
		case e.Type == p2p.Split:
			t.split = true
		case e.Type == p2p.Joined && e.Peer != self:
			t.split = false
		case e.Type == p2p.Dismissed:
			t.dismissal = dismissal(e.Reason)
		}
	}
}

func dismissal(reason string) string {
	switch reason {
	case "timeout":
		return "the others heard nothing from you for too long, as when a network fails or a program is suspended"
	case "stranded":
		return "the others were lost before you had caught up"
	case "removed":
		return "the host removed you"
	}
	return reason
}

// end records why the game has stopped, and adds that to the error.
func (t *trouble) end(err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true
	if !errors.Is(err, p2p.ErrEnded) {
		t.dismissal = err.Error()
		return err
	}
	return fmt.Errorf("%w: %s", err, t.dismissal)
}

func (t *trouble) current() view.Trouble {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.ended:
		return view.Trouble{Text: "You were dropped from the match: " + t.dismissal + ".", Rejoin: true, Ended: true}
	case t.status == p2p.CatchingUp && t.lasting:
		return view.Trouble{Text: "Catching up with the match… Check your network if this goes on."}
	case t.status == p2p.CatchingUp:
		return view.Trouble{Text: "Catching up with the match…"}
	case t.status == p2p.Stalled && t.lasting:
		return view.Trouble{Text: "Nothing is coming from the other players. Check your network; the match goes on by itself in a moment."}
	case t.split:
		return view.Trouble{Text: "The connection to other players was lost, and bots have their seats. If it was your network, they are playing on without you.", Rejoin: true}
	}
	return view.Trouble{}
}
