package rpc

import (
	"cmp"
	"context"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

type replayParams struct {
	Game   string         `json:"game"`
	File   string         `json:"file"`
	Speed  *float64       `json:"speed"`
	Schema []replica.Spec `json:"schema"`
}

func (p *Peer) replay(c call, params *replayParams) (any, error) {
	speed := *cmp.Or(params.Speed, new(1.0))
	switch {
	case params.Game == "":
		return nil, errNoGame
	case params.File == "":
		return nil, missing("file", "the path of a recording")
	case speed <= 0:
		return nil, refuse(invalidParams, `parameter "speed" is %v; it must be above 0`, speed)
	}
	options := p2p.Options{Game: params.Game, ReplaySpeed: speed, Files: p.config.Options.Files, Logger: p.config.Options.Logger}
	components, err := worldParams{Schema: params.Schema}.define(&options)
	if err != nil {
		return nil, err
	}
	return later{}, p.stays.begin(p.life, c, components, func(context.Context) (*p2p.Room, error) { return p2p.Replay(params.File, options) })
}

type recordedResult struct {
	Matches []recordedMatch `json:"matches"`
}

type recordedMatch struct {
	Match int `json:"match"`
	First int `json:"first_frame"`
	Last  int `json:"last_frame"`
}

func (st *stay) recorded(*struct{}) (any, error) {
	result := recordedResult{Matches: []recordedMatch{}}
	for _, m := range st.room.Recorded() {
		result.Matches = append(result.Matches, recordedMatch(m))
	}
	return result, nil
}

type seekParams struct {
	Frame *integer `json:"frame"`
	Match *integer `json:"match"`
}

func seek(room *p2p.Room, p *seekParams) error {
	switch {
	case p.Frame == nil:
		return missing("frame", "the state to go to")
	case p.Match == nil:
		return room.Seek(int(*p.Frame))
	}
	return room.SeekMatch(int(*p.Match), int(*p.Frame))
}

type speedParams struct {
	Speed *float64 `json:"speed"`
}

func setSpeed(room *p2p.Room, p *speedParams) error {
	if p.Speed == nil {
		return missing("speed", "a number from 0.01 to 1000")
	}
	return room.SetReplaySpeed(*p.Speed)
}
