package sidecar

import (
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tandem/tandem/p2p"
)

// quickMethods are answered at once, in order.
var quickMethods = map[string]func(*server, call) (any, error){
	"hello":        (*server).hello,
	"rpc.discover": (*server).discover,
	"cancel":       (*server).cancel,
	"advance":      (*server).advance,
	"stats":        (*server).stats,

	"set_credential": (*server).setCredential,

	"offer":        (*server).offer,
	"answer_offer": (*server).answerOffer,

	"lobby":           (*server).lobby,
	"set_player":      (*server).setPlayer,
	"ready":           (*server).ready,
	"add_player":      (*server).addPlayer,
	"loaded":          bare((*p2p.Room).Loaded),
	"hold":            bare((*p2p.Room).Hold),
	"resume":          bare((*p2p.Room).Resume),
	"finish":          (*server).finish,
	"set_input_delay": (*server).setInputDelay,

	"set_settings": (*server).setSettings,
	"hand_over":    (*server).handOver,
	"remove":       (*server).remove,
	"new_code":     bare((*p2p.Room).NewCode),
	"admit":        (*server).admit,
	"refuse":       (*server).turnAway,

	"send":           inWorld((*world).send),
	"flush":          inWorld((*world).flush),
	"spawn":          inWorld((*world).spawn),
	"despawn":        inWorld((*world).despawn),
	"get":            inWorld((*world).get),
	"due":            inWorld((*world).due),
	"set":            inWorld((*world).set),
	"unset":          inWorld((*world).unset),
	"emit":           inWorld((*world).emit),
	"set_singleton":  inWorld((*world).setSingleton),
	"configure":      inWorld((*world).configure),
	"set_controller": inWorld((*world).setController),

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

// slowMethods are answered by a goroutine of their own, unless they return an error.
var slowMethods = map[string]func(*server, context.Context, call) error{
	"host":        (*server).host,
	"join":        (*server).join,
	"replay":      (*server).replay,
	"rooms":       (*server).rooms,
	"quick_match": (*server).quickMatch,
	"leave":       func(s *server, _ context.Context, c call) error { return s.leave(c) },
}

// bare makes a method of an order that has no parameters.
func bare(do func(*p2p.Room) error) func(*server, call) (any, error) {
	return func(s *server, c call) (any, error) { return s.order(c, &struct{}{}, do) }
}

// later is the result of a method whose answer will come from a stay.
type later struct{}

func (s *server) dispatch(ctx context.Context, c call) (any, error) {
	if c.ID == nil && needsID(c.Method) {
		return nil, refuse(invalidRequest, `its result would be lost; give the call an "id"`)
	}
	if method, ok := quickMethods[c.Method]; ok {
		return method(s, c)
	}
	if method, ok := slowMethods[c.Method]; ok {
		return later{}, method(s, ctx, c)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(quickMethods)), maps.Keys(slowMethods))
	slices.Sort(names)
	return nil, refuse(unknownMethod, "unknown method %.40q; there are %s", c.Method, strings.Join(names, ", "))
}

var features = []string{
	"rollback", "local_seats", "cancel",
	"topology", "on_silence", "state_transfer", "headless", "merge", "vet", "hand_over", "remove", "new_code",
	"lobby", "hold", "finish", "late_join", "add_player", "spectate", "repair", "desync_reports",
	"record", "replay", "auto_input_delay", "set_input_delay", "headless_join",
	"messages", "entities", "ownership", "prediction", "discover", "password", "rooms", "quick_match",
	"notifications", "entity_memory", "set_credential",
}

type helloParams struct {
	Token string `json:"token"` // over TCP, it has been checked before the first line gets here
}

type greeting struct {
	Version  string   `json:"version"`
	Features []string `json:"features"`
	Web      string   `json:"web"`
}

func (s *server) hello(c call) (any, error) {
	return &greeting{s.config.Version, features, s.config.Page}, c.decode(&helloParams{})
}

//go:embed openrpc.json
var openRPC []byte

func (s *server) discover(c call) (any, error) {
	return json.RawMessage(openRPC), c.decode(&struct{}{})
}
