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
	Topology          string           `json:"topology"`
	OnSilence         string           `json:"on_silence"`
	AbsentAfterMS     *whole           `json:"absent_after_ms"`
	Password          string           `json:"password"`
}

type joinParams struct {
	Game       string `json:"game"`
	Code       string `json:"code"`
	LocalSeats *whole `json:"local_seats"`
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
		choice("start", p.Start, "ready", "seated"),
		choice("topology", p.Topology, "host", "auto", "mesh"),
		choice("on_silence", p.OnSilence, "continue", "wait"),
	)
	return p2p.Rules{
		Players:           setting(p.Players),
		TickRate:          setting(p.TickRate),
		Window:            setting(p.Window),
		InputDelay:        setting(delay),
		Timeout:           time.Duration(setting(p.TimeoutMS)) * time.Millisecond,
		SaveConfirmedOnly: p.SaveConfirmedOnly,
	}, err
}

// inputDelay is nil for auto.
func (p hostParams) inputDelay() (frames *whole, err error) {
	if p.InputDelay != nil && string(*p.InputDelay) != `"auto"` && json.Unmarshal(*p.InputDelay, &frames) != nil {
		err = refuse(invalidParams, `parameter "input_delay" must be "auto" or a whole number of frames`)
	}
	return frames, err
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
func memberOptions(options p2p.Options, game string, seats *whole, password string) (p2p.Options, error) {
	switch {
	case game == "":
		return options, refuse(invalidParams, `parameter "game" is missing: give the game's name and version, such as "pong/1"`)
	case password != "":
		return options, refuse(unsupported, `"password" is not supported: leave it out, and share the code only with the players`)
	case seats != nil && *seats == 0:
		return options, refuse(unsupported, `"local_seats" of 0 is not supported: every member takes a seat`)
	}
	options.Game, options.Seats = game, setting(seats)
	return options, atLeast(1, "local_seats", seats)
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

// choice checks a word. The protocol reserves one more than this version has.
func choice(name, value, reserved string, supported ...string) error {
	switch {
	case value == "" || slices.Contains(supported, value):
		return nil
	case value == reserved:
		return refuse(unsupported, "%q: %q is not supported; use one of %q", name, value, supported)
	}
	return refuse(invalidParams, "parameter %q is %.40q; use one of %q", name, value, supported)
}
