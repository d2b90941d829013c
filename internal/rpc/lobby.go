package rpc

import (
	"cmp"
	"encoding/json"

	"github.com/tandem/tandem/p2p"
)

type lobbyResult struct {
	Phase      p2p.Phase      `json:"phase"`
	Match      int            `json:"match"`
	Host       int            `json:"host"`
	Settings   []byte         `json:"settings"`
	Seed       *string        `json:"seed"` // nil until loading
	Players    []seatedPlayer `json:"players"`
	Spectators int            `json:"spectators"`
}

type seatedPlayer struct {
	Seat   int      `json:"seat"`
	Peer   int      `json:"peer"`
	Name   string   `json:"name"`
	Data   []byte   `json:"data"`
	Ready  bool     `json:"ready"`
	Loaded bool     `json:"loaded"`
	RTTMS  float64  `json:"rtt_ms"`
	Path   p2p.Path `json:"path"`
}

func (st *stay) lobby(*struct{}) (any, error) {
	from := st.room.Lobby()
	result := &lobbyResult{
		Phase: from.Phase, Match: from.Match, Host: from.Host, Settings: list(from.Settings),
		Players: make([]seatedPlayer, len(from.Players)), Spectators: from.Spectators,
	}
	if from.Phase != p2p.InLobby {
		result.Seed = new(hexSeed(from.Seed))
	}
	for i, p := range from.Players {
		result.Players[i] = seatedPlayer{
			Seat: p.Seat, Peer: p.Peer, Name: p.Name, Data: list(p.Data), Ready: p.Ready, Loaded: p.Loaded,
			RTTMS: milliseconds(p.RTT), Path: p.Path,
		}
	}
	return result, nil
}

type setPlayerParams struct {
	Seat *integer `json:"seat"`
	playerParams
}

func setPlayer(room *p2p.Room, p *setPlayerParams) error {
	player, err := p.player(`"data"`)
	if err != nil {
		return err
	}
	seat, err := ownSeat(room, p.Seat)
	if err != nil {
		return err
	}
	return room.SetPlayer(seat, player)
}

// ownSeat lets a peer with one seat leave the parameter out.
func ownSeat(room *p2p.Room, given *integer) (int, error) {
	if given != nil {
		return int(*given), nil
	}
	seats := room.Seats()
	if len(seats) != 1 {
		return 0, refuse(invalidParams, `parameter "seat" is missing: give one of your seats, which are %v`, seats)
	}
	return seats[0], nil
}

type commandParams struct {
	Seat *integer `json:"seat"`
	Data string   `json:"data"`
}

func sendCommand(room *p2p.Room, p *commandParams) error {
	data, err := unbase64(`"data"`, p.Data)
	if err != nil {
		return err
	}
	seat, err := ownSeat(room, p.Seat)
	if err != nil {
		return err
	}
	return room.SendCommand(seat, data)
}

type readyParams struct {
	Ready *bool `json:"ready"`
}

func ready(room *p2p.Room, p *readyParams) error { return room.SetReady(*cmp.Or(p.Ready, new(true))) }

func addPlayer(room *p2p.Room, p *playerParams) error {
	player, err := p.player(`"data"`)
	if err != nil {
		return err
	}
	return room.AddPlayer(player)
}

type finishParams struct {
	Frame *integer `json:"frame"`
}

func finish(room *p2p.Room, p *finishParams) error {
	if p.Frame == nil {
		return missing("frame", "the frame at which the match ends")
	}
	return room.Finish(int(*p.Frame))
}

type inputDelayParams struct {
	InputDelay *json.RawMessage `json:"input_delay"`
}

func setInputDelay(room *p2p.Room, p *inputDelayParams) error {
	if p.InputDelay == nil {
		return missing("input_delay", `"auto" or a number of frames`)
	}
	delay, err := inputDelay(p.InputDelay)
	if err != nil {
		return err
	}
	return room.SetInputDelay(delay)
}
