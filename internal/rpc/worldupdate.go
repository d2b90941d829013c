package rpc

import (
	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/sync/replica"
)

// worldUpdate is what has happened in the world since the last advance.
type worldUpdate struct {
	Tick        int            `json:"tick"`
	Changes     []entityChange `json:"changes"`
	Events      []entityEvent  `json:"events"`
	DrawnEvents []entityEvent  `json:"drawn_events"`
	Messages    []gameMessage  `json:"messages"`
	Notices     []notice       `json:"notices"`
}

type entityChange struct {
	Type      replica.ChangeKind `json:"type"`
	Entity    entityID           `json:"entity"`
	Component string             `json:"component,omitempty"`
	Was       entityID           `json:"was,omitempty"`
	// Components are a despawned entity's last values.
	Components values `json:"components,omitzero"`
}

type entityEvent struct {
	Entity    entityID `json:"entity"`
	Component string   `json:"component"`
	Field     string   `json:"field"`
	Data      []byte   `json:"data"`
	Missed    int      `json:"missed"`
}

type gameMessage struct {
	From    int      `json:"from"`
	Channel string   `json:"channel"`
	About   entityID `json:"about"`
	Data    []byte   `json:"data"`
}

type notice struct {
	Entity entityID       `json:"entity"`
	State  handoff.State  `json:"state"`
	From   *int           `json:"from"`
	To     int            `json:"to"`
	Tick   int            `json:"tick"`
	Reason handoff.Reason `json:"reason"`
}

func (w *world) update() *worldUpdate {
	n := &worldUpdate{
		Tick: w.Tick(), Changes: []entityChange{}, Events: entityEvents(w.Events()), DrawnEvents: entityEvents(w.DrawnEvents()),
		Messages: []gameMessage{}, Notices: []notice{},
	}
	for _, c := range w.Changes() {
		change := entityChange{Type: c.Kind, Entity: entityID(c.Entity), Component: c.Component, Was: entityID(c.Was)}
		if c.Kind == replica.Despawned {
			change.Components = w.current(c.Entity)
		}
		n.Changes = append(n.Changes, change)
	}
	for _, m := range w.Messages() {
		n.Messages = append(n.Messages, gameMessage{m.From, channels[m.Channel], entityID(m.About), list(m.Data)})
	}
	for _, h := range w.owners.Notices() {
		n.Notices = append(n.Notices, notice{entityID(h.Entity), h.State, optional(h.From), h.To, h.Tick, h.Reason})
	}
	return n
}

func entityEvents(events []replica.Event) []entityEvent {
	all := []entityEvent{}
	for _, e := range events {
		all = append(all, entityEvent{entityID(e.Entity), e.Component, e.Field, list(e.Data), e.Missed})
	}
	return all
}
