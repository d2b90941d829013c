package rpc

import (
	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// world is a stay's entities and messages. It belongs to the caller's goroutine.
type world struct {
	*replica.World
	room       *p2p.Room
	owners     *handoff.Broker
	components []*component
	scores     map[replica.Entity]map[int]float64 // for elections, by entity and peer
	stepper
}

// openWorld returns the world, and makes it on first use.
func (st *stay) openWorld() *world {
	if st.world == nil {
		st.world = &world{World: st.room.World(), room: st.room, owners: st.room.Owners(), components: st.components, scores: map[replica.Entity]map[int]float64{}}
	}
	return st.world
}

func (w *world) flush(*struct{}) (any, error) {
	w.endSteps()
	w.room.Flush()
	return nil, nil
}

type interestParams struct {
	Center     []float64 `json:"center"`
	Range      float64   `json:"range"`
	Near       float64   `json:"near"`
	FarEveryMS *integer  `json:"far_every_ms"`
}

func (w *world) setInterest(p *interestParams) (any, error) {
	if n := len(p.Center); n == 1 || n > 3 || n == 0 && p.Range+p.Near != 0 {
		return nil, refuse(invalidParams, `"center" is a position of two or three numbers`)
	}
	var at [3]float64
	copy(at[:], p.Center)
	center := replica.Vec3{X: at[0], Y: at[1], Z: at[2]}
	return nil, w.SetInterest(replica.Interest{Center: center, Range: p.Range, Near: p.Near, FarEvery: duration(p.FarEveryMS)})
}

type sendParams struct {
	Data    *string   `json:"data"`
	To      string    `json:"to"`
	Peers   []integer `json:"peers"`
	Channel string    `json:"channel"`
	About   entityID  `json:"about"`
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
		to = replica.To(convert[int](p.Peers)...)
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
