package sidecar

import (
	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// world is a stay's entities and messages. It belongs to the reading goroutine.
type world struct {
	*replica.World
	room       *p2p.Room
	owners     *handoff.Broker
	components []*component
	scores     map[replica.Entity]map[int]float64 // by peer
	stepper
}

func (st *stay) open() *world {
	if st.world == nil {
		st.world = &world{World: st.room.World(), room: st.room, owners: st.room.Owners(), components: st.components, scores: map[replica.Entity]map[int]float64{}}
	}
	return st.world
}

// inWorld makes a method of a function of its parameters. A nil result is written as {}.
func inWorld[P any](do func(*world, *P) (any, error)) func(*server, call) (any, error) {
	return func(s *server, c call) (result any, err error) {
		var p P
		st, err := s.seatedFor(c, &p)
		if checked, ok := any(p).(interface{ check() error }); ok && err == nil {
			err = checked.check()
		}
		if err != nil {
			return nil, err
		}
		s.stepIn(st.open())
		if result, err = do(st.world, &p); result == nil {
			result = struct{}{}
		}
		return result, err
	}
}

func (w *world) flush(*struct{}) (any, error) {
	w.endSteps()
	w.room.Flush()
	return nil, nil
}

type sendParams struct {
	Data    *string `json:"data"`
	To      string  `json:"to"`
	Peers   []whole `json:"peers"`
	Channel string  `json:"channel"`
	About   name    `json:"about"`
}

func (w *world) send(p *sendParams) (any, error) {
	if p.Data == nil {
		return nil, missing("data", "the message in base64")
	}
	to := replica.ToOthers()
	switch err := choice("to", p.To, "others", "host", "owner"); {
	case err != nil:
		return nil, err
	case p.Peers != nil && p.To != "":
		return nil, refuse(invalidParams, `give either "to" or "peers"`)
	case p.Peers != nil:
		to = replica.To(numbers(p.Peers)...)
	case p.To == "host":
		to = replica.ToHost()
	case p.To == "owner" && p.About == 0:
		return nil, missing("about", "the entity whose owner it is for")
	case p.To == "owner":
		to = replica.ToOwner(p.About.entity())
	}
	channel, err := constant[replica.Channel]("channel", p.Channel, channels)
	if err != nil {
		return nil, err
	}
	data, err := unbase64(`"data"`, *p.Data)
	if err != nil {
		return nil, err
	}
	return nil, w.Send(to, replica.Message{Channel: channel, About: p.About.entity(), Data: data})
}
