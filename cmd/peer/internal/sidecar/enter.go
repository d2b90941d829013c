package sidecar

import (
	"cmp"
	"context"

	"github.com/tandem/tandem/p2p"
)

// entered is the result of the methods that begin a stay.
type entered struct {
	Code  string `json:"code"`
	Peer  int    `json:"peer"`
	Seats []int  `json:"seats"`
}

func (s *server) host(ctx context.Context, c call) error {
	var p hostParams
	if err := c.decode(&p); err != nil {
		return err
	}
	return s.found(ctx, c, p, s.config.Host)
}

// found begins a stay in a new room.
func (s *server) found(ctx context.Context, c call, p hostParams, open func(context.Context, p2p.Options, p2p.Rules) (*p2p.Room, error)) error {
	options, err := p.options(s.config.Options)
	if err != nil {
		return err
	}
	if options.Settings, err = unbase64(`"settings"`, p.Settings); err != nil {
		return err
	}
	rules, err := p.rules()
	if err != nil {
		return err
	}
	components, err := p.define(&options)
	if err != nil {
		return err
	}
	return s.begin(ctx, c, components, func(ctx context.Context) (*p2p.Room, error) { return open(ctx, options, rules) })
}

type joinParams struct {
	Code string `json:"code"`
	memberParams
	Spectate        bool   `json:"spectate"`
	SpectateDelayMS *whole `json:"spectate_delay_ms"`
}

func (p joinParams) options(options p2p.Options) (p2p.Options, error) {
	options, err := p.memberParams.options(options)
	switch {
	case err != nil:
		return options, err
	case p.Code == "":
		return options, refuse(invalidParams, `parameter "code" is missing: give the code that the host got`)
	}
	options.Spectate, options.SpectateDelay = p.Spectate, duration(p.SpectateDelayMS)
	return options, atLeast(0, "spectate_delay_ms", p.SpectateDelayMS)
}

func (s *server) join(ctx context.Context, c call) error {
	var p joinParams
	if err := c.decode(&p); err != nil {
		return err
	}
	options, err := p.options(s.config.Options)
	if err != nil {
		return err
	}
	components, err := p.define(&options)
	if err != nil {
		return err
	}
	return s.begin(ctx, c, components, func(ctx context.Context) (*p2p.Room, error) { return p2p.Join(ctx, options, p.Code) })
}

func (s *server) replay(ctx context.Context, c call) error {
	var p struct {
		Game  string   `json:"game"`
		File  string   `json:"file"`
		Speed *float64 `json:"speed"`
	}
	if err := c.decode(&p); err != nil {
		return err
	}
	speed := *cmp.Or(p.Speed, new(1.0))
	switch {
	case p.Game == "":
		return errNoGame
	case p.File == "":
		return refuse(invalidParams, `parameter "file" is missing: give the path of a recording`)
	case speed <= 0:
		return refuse(invalidParams, `parameter "speed" is %v; it must be above 0`, speed)
	}
	options := p2p.Options{Game: p.Game, ReplaySpeed: speed, Logger: s.config.Options.Logger}
	return s.begin(ctx, c, nil, func(context.Context) (*p2p.Room, error) { return p2p.Replay(p.File, options) })
}
