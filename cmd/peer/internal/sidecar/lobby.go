package sidecar

import (
	"cmp"
	"encoding/json"

	"github.com/tandem/tandem/p2p"
)

type lobby struct {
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

func (s *server) lobby(c call) (any, error) {
	st, err := s.seatedFor(c, &struct{}{})
	if err != nil {
		return nil, err
	}
	from := st.room.Lobby()
	result := &lobby{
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

func (s *server) setPlayer(c call) (any, error) {
	var p struct {
		Seat *whole `json:"seat"`
		playerParams
	}
	return s.order(c, &p, func(room *p2p.Room) error {
		player, err := p.player(`"data"`)
		if err != nil {
			return err
		}
		if p.Seat != nil {
			return room.SetPlayer(int(*p.Seat), player)
		}
		seats := room.Seats()
		if len(seats) != 1 {
			return refuse(invalidParams, `parameter "seat" is missing: give one of your seats, which are %v`, seats)
		}
		return room.SetPlayer(seats[0], player)
	})
}

func (s *server) ready(c call) (any, error) {
	var p struct {
		Ready *bool `json:"ready"`
	}
	return s.order(c, &p, func(room *p2p.Room) error { return room.SetReady(*cmp.Or(p.Ready, new(true))) })
}

func (s *server) addPlayer(c call) (any, error) {
	var p playerParams
	return s.order(c, &p, func(room *p2p.Room) error {
		player, err := p.player(`"data"`)
		if err != nil {
			return err
		}
		return room.AddPlayer(player)
	})
}

func (s *server) setSettings(c call) (any, error) {
	var p struct {
		Settings *string `json:"settings"`
	}
	return s.order(c, &p, func(room *p2p.Room) error {
		if p.Settings == nil {
			return refuse(invalidParams, `parameter "settings" is missing: give them in base64, or "" for none`)
		}
		settings, err := unbase64(`"settings"`, *p.Settings)
		if err != nil {
			return err
		}
		return room.SetSettings(settings)
	})
}

func (s *server) finish(c call) (any, error) {
	var p struct {
		Frame *whole `json:"frame"`
	}
	return s.order(c, &p, func(room *p2p.Room) error {
		if p.Frame == nil {
			return refuse(invalidParams, `parameter "frame" is missing: give the frame at which the match ends`)
		}
		return room.Finish(int(*p.Frame))
	})
}

func (s *server) setInputDelay(c call) (any, error) {
	var p struct {
		InputDelay *json.RawMessage `json:"input_delay"`
	}
	return s.order(c, &p, func(room *p2p.Room) error {
		if p.InputDelay == nil {
			return refuse(invalidParams, `parameter "input_delay" is missing: give "auto" or a number of frames`)
		}
		delay, err := inputDelay(p.InputDelay)
		if err != nil {
			return err
		}
		return room.SetInputDelay(delay)
	})
}
