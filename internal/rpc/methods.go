package rpc

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tandem/tandem/p2p"
)

// methods lists every call. Those that wait for the network are answered later, and the rest at once.
var methods = map[string]method{
	"hello":        onPeer((*Peer).hello),
	"rpc.discover": onPeer((*Peer).discover),
	"cancel":       onPeer((*Peer).cancel),

	"host":         onPeer((*Peer).host),
	"join":         onPeer((*Peer).join),
	"replay":       onPeer((*Peer).replay),
	"leave":        onPeer((*Peer).leave).ofStay(),
	"rooms":        onPeer((*Peer).rooms),
	"quick_match":  onPeer((*Peer).quickMatch),
	"offer":        onPeer((*Peer).offer),
	"answer_offer": onPeer((*Peer).answerOffer),

	"suspend":         withoutParams((*p2p.Room).Suspend),
	"wake":            onPeer((*Peer).wake),
	"network_changed": withoutParams((*p2p.Room).NetworkChanged),

	"advance": onPeer((*Peer).advance).ofStay(),
	"effects": inStay((*stay).updateEffects),
	"stats":   inStay((*stay).stats),
	"lobby":   inStay((*stay).lobby),

	"recorded":    inStay((*stay).recorded),
	"seek":        inRoom(seek),
	"single_step": withoutParams((*p2p.Room).SingleStep),
	"set_speed":   inRoom(setSpeed),
	"look_back":   inStay((*stay).lookBack),

	"set_credential":  inRoom(setCredential),
	"set_player":      inRoom(setPlayer),
	"ready":           inRoom(ready),
	"add_player":      inRoom(addPlayer),
	"loaded":          withoutParams((*p2p.Room).Loaded),
	"hold":            withoutParams((*p2p.Room).Hold),
	"resume":          withoutParams((*p2p.Room).Resume),
	"finish":          inRoom(finish),
	"send_command":    inRoom(sendCommand),
	"set_input_delay": inRoom(setInputDelay),

	"set_settings": inRoom(setSettings),
	"hand_over":    inRoom(handOver),
	"remove":       inRoom(remove),
	"new_code":     withoutParams((*p2p.Room).NewCode),
	"admit":        inRoom(admit),
	"refuse":       inRoom(refuseJoiner),

	"send":           inWorld((*world).send),
	"flush":          inWorld((*world).flush),
	"spawn":          inWorld((*world).spawn),
	"despawn":        inWorld((*world).despawn),
	"teleport":       inWorld((*world).teleport),
	"get":            inWorld((*world).get),
	"due":            inWorld((*world).due),
	"set":            inWorld((*world).set),
	"unset":          inWorld((*world).unset),
	"emit":           inWorld((*world).emit),
	"set_singleton":  inWorld((*world).setSingleton),
	"configure":      inWorld((*world).configure),
	"set_controller": inWorld((*world).setController),
	"set_interest":   inWorld((*world).setInterest),

	"request":      inWorld((*world).request),
	"give":         inWorld((*world).give),
	"release":      inWorld((*world).release),
	"grant":        inWorld((*world).grant),
	"decline":      inWorld((*world).decline),
	"lock":         inWorld((*world).lock),
	"touch":        inWorld((*world).touch),
	"set_election": inWorld((*world).setElection),

	"set_mode": inWorld((*world).setMode),
	"step":     inWorld((*world).nextStep),
}

// method is one entry of that table.
type method struct {
	params  reflect.Type // which openrpc.json describes
	run     func(*Peer, call) (result any, err error)
	forStay bool // it can be for a look-back too
}

func (m method) ofStay() method {
	m.forStay = true
	return m
}

// later is the result of a method that has left its answer to another goroutine.
type later struct{}

// onPeer makes a method of a function of its decoded parameters.
func onPeer[P any](do func(*Peer, call, *P) (any, error)) method {
	return method{params: reflect.TypeFor[P](), run: func(p *Peer, c call) (any, error) {
		var params P
		if err := c.decode(&params); err != nil {
			return nil, err
		}
		return do(p, c, &params)
	}}
}

// inStay makes a method that is refused outside a room. A nil result is written as {}.
func inStay[P any](do func(*stay, *P) (any, error)) method {
	return onPeer(func(p *Peer, c call, params *P) (any, error) {
		st, err := p.stayFor(c.forLookBack())
		if err != nil {
			return nil, err
		}
		result, err := do(st, params)
		if result == nil {
			result = struct{}{}
		}
		return result, err
	}).ofStay()
}

// inRoom makes a method that changes the room. It only sets the change going, so it is answered at
// once. An event tells the game when the change has happened.
func inRoom[P any](do func(*p2p.Room, *P) error) method {
	return inStay(func(st *stay, params *P) (any, error) { return nil, do(st.room, params) })
}

func withoutParams(do func(*p2p.Room) error) method {
	return inRoom(func(room *p2p.Room, _ *struct{}) error { return do(room) })
}

// inWorld makes a method about entities or messages. Parameters that have a check must pass it first.
func inWorld[P any](do func(*world, *P) (any, error)) method {
	return inStay(func(st *stay, params *P) (any, error) {
		if checked, ok := any(params).(interface{ check() error }); ok {
			if err := checked.check(); err != nil {
				return nil, err
			}
		}
		return do(st.openWorld(), params)
	})
}

func (p *Peer) dispatch(c call) (any, error) {
	name, past := strings.CutPrefix(c.Method, inLookBack)
	m, known := methods[name]
	switch {
	case !known || past && !m.forStay:
		return nil, refuse(unknownMethod, "unknown method %.40q; there are %s", c.Method, strings.Join(slices.Sorted(maps.Keys(methods)), ", "))
	case c.ID == nil && needsID(name):
		return nil, refuse(invalidRequest, `its result would be lost; give the call an "id"`)
	}
	return m.run(p, c)
}
