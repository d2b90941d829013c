package sidecar

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/tandem/tandem/p2p"
)

// Pointers tell a parameter that was left out from a zero.
type hostParams struct {
	Game              string           `json:"game"`
	Players           *whole           `json:"players"`
	LocalSeats        *whole           `json:"local_seats"`
	TickRate          *whole           `json:"tick_rate"`
	Window            *whole           `json:"window"`
	InputDelay        *json.RawMessage `json:"input_delay"`
	TimeoutMS         *whole           `json:"timeout_ms"`
	SaveConfirmedOnly bool             `json:"save_confirmed_only"`
	Start             string           `json:"start"`
	MinPlayers        *whole           `json:"min_players"`
	Topology          p2p.Topology     `json:"topology"`
	OnSilence         p2p.Silence      `json:"on_silence"`
	AbsentAfterMS     *whole           `json:"absent_after_ms"`
	Vet               bool             `json:"vet"`
	Merge             string           `json:"merge"`
	Password          string           `json:"password"`
}

type joinParams struct {
	Game       string `json:"game"`
	Code       string `json:"code"`
	LocalSeats *whole `json:"local_seats"`
	Merge      string `json:"merge"`
	Password   string `json:"password"`
	Spectate   bool   `json:"spectate"`
}

// rules refuses what p2p.Rules cannot express, and leaves the ranges to p2p.
func (p hostParams) rules() (p2p.Rules, error) {
	if p.Players == nil {
		return p2p.Rules{}, refuse(invalidParams, `parameter "players" is missing: give the number of seats`)
	}
	delay, err := p.inputDelay()
	err = cmp.Or(err,
		atLeast(1, "players", p.Players),
		atLeast(1, "tick_rate", p.TickRate),
		atLeast(0, "window", p.Window),
		atLeast(0, "input_delay", delay),
		atLeast(1, "timeout_ms", p.TimeoutMS),
		atLeast(1, "absent_after_ms", p.AbsentAfterMS),
		atLeast(1, "min_players", p.MinPlayers),
		p.checkMinPlayers(),
		p.checkStart(),
		choice("topology", p.Topology, p2p.Auto, p2p.Mesh, p2p.Served),
		choice("on_silence", p.OnSilence, p2p.Wait, p2p.Continue),
	)
	return p2p.Rules{
		Players:           setting(p.Players),
		TickRate:          setting(p.TickRate),
		Window:            setting(p.Window),
		InputDelay:        setting(delay),
		Timeout:           time.Duration(setting(p.TimeoutMS)) * time.Millisecond,
		SaveConfirmedOnly: p.SaveConfirmedOnly,
		Topology:          p.Topology,
		OnSilence:         p.OnSilence,
		AbsentAfter:       time.Duration(setting(p.AbsentAfterMS)) * time.Millisecond,
		Vet:               p.Vet,
	}, err
}

// inputDelay is nil for auto.
func (p hostParams) inputDelay() (frames *whole, err error) {
	if p.InputDelay != nil && string(*p.InputDelay) != `"auto"` && json.Unmarshal(*p.InputDelay, &frames) != nil {
		err = refuse(invalidParams, `parameter "input_delay" must be "auto" or a whole number of frames`)
	}
	return frames, err
}

func (p hostParams) checkStart() error {
	if p.Start == "ready" {
		return refuse(unsupported, `"start": "ready" is not supported: a match starts once every seat is taken`)
	}
	return choice("start", p.Start, "seated")
}

func (p hostParams) checkMinPlayers() error {
	switch {
	case p.MinPlayers == nil || *p.MinPlayers == *p.Players:
		return nil
	case *p.MinPlayers > *p.Players:
		return refuse(invalidParams, `parameter "min_players" is %d, more than the %d "players"`, *p.MinPlayers, *p.Players)
	}
	return refuse(unsupported, `"min_players" below "players" is not supported: a match starts once every seat is taken`)
}

// memberOptions adds to the side-car's own options what host and join share.
func memberOptions(options p2p.Options, game string, seats *whole, password, merge string) (p2p.Options, error) {
	switch {
	case game == "":
		return options, refuse(invalidParams, `parameter "game" is missing: give the game's name and version, such as "pong/1"`)
	case password != "":
		return options, refuse(unsupported, `"password" is not supported: leave it out, and share the code only with the players`)
	case merge == "or":
		options.Merge = p2p.MergeOr
	}
	options.Game, options.Seats = game, setting(seats)
	return options, cmp.Or(atLeast(0, "local_seats", seats), choice("merge", merge, "drop", "or"))
}

// setting spells a number as p2p does, where zero means the default.
func setting(n *whole) int {
	if n == nil {
		return 0
	}
	return cmp.Or(int(*n), p2p.None)
}

func atLeast(least whole, name string, n *whole) error {
	if n != nil && *n < least {
		return refuse(invalidParams, "parameter %q is %d; it must be at least %d", name, *n, least)
	}
	return nil
}

func choice[Word ~string](name string, value Word, words ...Word) error {
	if value != "" && !slices.Contains(words, value) {
		return refuse(invalidParams, "parameter %q is %.40q; use one of %q", name, value, words)
	}
	return nil
}
