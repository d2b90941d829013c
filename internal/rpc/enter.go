package rpc

import (
	"context"

	"github.com/tandem/tandem/p2p"
)

// enterResult is the result of the methods that begin a stay.
type enterResult struct {
	Code  string `json:"code"`
	Peer  int    `json:"peer"`
	Seats []int  `json:"seats"`
}

func newEnterResult(room *p2p.Room) enterResult {
	return enterResult{Code: room.Code(), Peer: room.Peer(), Seats: list(room.Seats())}
}

func (p *Peer) host(c call, params *hostParams) (any, error) {
	return later{}, p.openRoom(c, params, p.config.Host)
}

// openRoom begins a stay in a room that open may have to create.
func (p *Peer) openRoom(c call, params *hostParams, open func(context.Context, p2p.Options, p2p.Rules) (*p2p.Room, error)) error {
	options, err := params.options(p.config.Options)
	if err != nil {
		return err
	}
	options.Settings, err = unbase64(`"settings"`, params.Settings)
	if err != nil {
		return err
	}
	rules, err := params.rules()
	if err != nil {
		return err
	}
	components, err := params.define(&options)
	if err != nil {
		return err
	}
	return p.stays.begin(p.life, c, components, func(ctx context.Context) (*p2p.Room, error) { return open(ctx, options, rules) })
}

type joinParams struct {
	Code string `json:"code"`
	memberParams
	Spectate        bool     `json:"spectate"`
	SpectateDelayMS *integer `json:"spectate_delay_ms"`
}

func (p joinParams) options(options p2p.Options) (p2p.Options, error) {
	options, err := p.memberParams.options(options)
	switch {
	case err != nil:
		return options, err
	case p.Code == "":
		return options, missing("code", "the code that the host got")
	}
	options.Spectate = p.Spectate
	options.SpectateDelay = duration(p.SpectateDelayMS)
	return options, atLeast(0, "spectate_delay_ms", p.SpectateDelayMS)
}

func (p *Peer) join(c call, params *joinParams) (any, error) {
	options, err := params.options(p.config.Options)
	if err != nil {
		return nil, err
	}
	components, err := params.define(&options)
	if err != nil {
		return nil, err
	}
	return later{}, p.stays.begin(p.life, c, components, func(ctx context.Context) (*p2p.Room, error) { return p2p.Join(ctx, options, params.Code) })
}
