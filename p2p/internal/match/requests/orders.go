package requests

import (
	"bytes"

	"github.com/tandem/tandem/internal/roster"
)

// orders are what our game has asked for as the host. Each is kept until the roster shows it, since a log that is
// without a majority for a while can lose an entry, although we stay the host.
type orders struct {
	settings *[]byte
	key      *roster.Key
	proposed bool   // both are in the log of this term
	ordered  uint64 // the index there of the last request that we made as the host
}

// SetSettings takes the host's settings for the next match.
func (o *Own) SetSettings(settings []byte) { o.settings, o.proposed = &settings, false }

// SetKey takes the host's new key for the room.
func (o *Own) SetKey(key roster.Key) { o.key, o.proposed = &key, false }

// NewLog forgets what was proposed to the last one.
func (o *Own) NewLog() { o.ordered, o.proposed = 0, false }

// NewTerm forgets what was proposed in the last one, and has not been applied.
func (o *Own) NewTerm() {
	if !o.Room.Log.Applied(o.ordered) {
		o.NewLog()
	}
}

// ProposeOrders puts those that the roster lacks in the log, and reports whether all are there.
func (o *Own) ProposeOrders() bool {
	if room := o.Room; room.Log.Applied(o.ordered) {
		if o.settings != nil && bytes.Equal(*o.settings, room.Settings) {
			o.settings = nil
		}
		if o.key != nil && bytes.Equal(o.key.Seed, room.Key.Seed) {
			o.key = nil
		}
		o.proposed = false
	}
	if !o.proposed {
		o.proposed = (o.settings == nil || o.propose(roster.Command{Settings: o.settings})) && (o.key == nil || o.propose(roster.Command{Rekey: o.key}))
	}
	return o.proposed
}

func (o *Own) propose(c roster.Command) bool {
	index, err := o.Room.Log.Propose(c)
	if err == nil {
		o.ordered = index
	}
	return err == nil
}
