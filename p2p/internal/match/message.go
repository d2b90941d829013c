package match

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
)

// protocol is the version of everything that members send each other.
const protocol = 1

// message is the JSON object that travels on a stream. One field is set.
type message struct {
	Hello   *hello   `json:"hello,omitempty"`
	Refusal *refusal `json:"refusal,omitempty"`
	Welcome *welcome `json:"welcome,omitempty"`
	Roster  roster   `json:"roster,omitempty"`
	// Keys is a path.Offer, from one guest to another.
	Keys []byte `json:"keys,omitempty"`
	// Gone names a peer that has left: the sender, or one that it has lost.
	Gone *gone `json:"gone,omitempty"`
}

type hello struct {
	Protocol int    `json:"protocol"`
	Game     string `json:"game"`
	Seats    int    `json:"seats"`
	Keys     []byte `json:"keys"`
}

// refusal carries facts, not prose, so that each side words its own errors.
type refusal struct {
	Protocol int    `json:"protocol"`
	Game     string `json:"game"`
	Players  int    `json:"players"`
	Free     int    `json:"free"`
}

type welcome struct {
	Rules   Rules  `json:"rules"`
	RoomKey []byte `json:"room_key"` // its seed
	Keys    []byte `json:"keys"`
	Roster  roster `json:"roster"`
}

type gone struct {
	Peer     int  `json:"peer"`
	TimedOut bool `json:"timed_out"`
}

// explain says why a host with this refusal turns down that hello, or returns nil.
func (r refusal) explain(h hello) error {
	switch {
	case r.Protocol != h.Protocol:
		return fmt.Errorf("%w: the host speaks Tandem protocol %d and this peer %d; update the older one", ErrMismatch, r.Protocol, h.Protocol)
	case r.Game != h.Game:
		return fmt.Errorf("%w: the host plays %.*q and this peer %q; use the same version of the game", ErrMismatch, MaxGameName, r.Game, h.Game)
	case r.Free <= 0:
		return fmt.Errorf("%w: all %d seats are taken; ask the host for a room with more players", ErrRoomFull, r.Players)
	case r.Free < h.Seats:
		return fmt.Errorf("%w: it has %d of %d seats free, and this peer needs %d", ErrRoomFull, r.Free, r.Players, h.Seats)
	}
	return nil
}

func (m *Match) post(to wire.ID, msg message) {
	encoded, err := json.Marshal(msg)
	if err != nil {
		m.log.Error("cannot encode a message", "error", err)
		return
	}
	m.net.Streams.Post(to, encoded)
}

// entry is one member's line in the roster.
type entry struct {
	Peer     int              `json:"peer"`
	ID       wire.ID          `json:"id"`
	Identity Identity         `json:"identity"`
	Seats    lockstep.SeatSet `json:"seats"`
}

// roster lists the members in the order of their coming. The first is the host.
type roster []entry

func (r roster) taken() (seats lockstep.SeatSet) {
	for _, e := range r {
		seats |= e.Seats
	}
	return seats
}

func (r roster) find(id wire.ID) (entry, bool) {
	if i := slices.IndexFunc(r, func(e entry) bool { return e.ID == id }); i >= 0 {
		return r[i], true
	}
	return entry{}, false
}

var errBadRoster = errors.New("the host sent an impossible roster")

func (r roster) validate(players int, host, self wire.ID) error {
	if _, in := r.find(self); !in || r[0].ID != host {
		return errBadRoster
	}
	for i, e := range r {
		_, twice := r[:i].find(e.ID)
		if twice || e.ID == wire.Node || e.Peer < 0 || i > 0 && e.Peer <= r[i-1].Peer ||
			e.Seats == 0 || int(e.Seats) >= 1<<players || e.Seats&r[:i].taken() != 0 {
			return errBadRoster
		}
	}
	return nil
}
