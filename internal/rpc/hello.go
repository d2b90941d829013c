package rpc

import (
	_ "embed"
	"encoding/json"
)

// features are what hello reports, so that a client can tell which calls an older side-car lacks.
var features = []string{
	"rollback", "local_seats", "cancel",
	"topology", "on_silence", "state_transfer", "headless", "merge", "vet", "hand_over", "remove", "new_code",
	"lobby", "hold", "finish", "late_join", "add_player", "spectate", "repair", "desync_reports", "state_layout",
	"record", "replay", "auto_input_delay", "set_input_delay", "headless_join",
	"messages", "entities", "ownership", "prediction", "discover", "password", "rooms", "quick_match",
	"notifications", "entity_memory", "set_credential", "lan_rooms", "checksum_only", "interest", "teleport", "effects", "run_ahead", "commands",
	"seek", "look_back", "suspend",
}

type helloParams struct {
	Token string `json:"token"` // only Authenticate looks at it
}

type helloResult struct {
	Version  string   `json:"version"`
	Features []string `json:"features"`
	Web      string   `json:"web"`
}

func (p *Peer) hello(call, *helloParams) (any, error) {
	return &helloResult{p.config.Version, features, p.config.Page}, nil
}

//go:embed openrpc.json
var openRPC []byte

func (*Peer) discover(call, *struct{}) (any, error) { return json.RawMessage(openRPC), nil }
