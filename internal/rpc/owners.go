package rpc

import (
	"maps"
	"math"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/sync/replica"
)

func (w *world) request(p *entitiesParam) (any, error) {
	return nil, w.owners.Request(convert[replica.Entity](p.Entities)...)
}

func (w *world) release(p *entitiesParam) (any, error) {
	return nil, w.owners.Release(convert[replica.Entity](p.Entities)...)
}

type giveParams struct {
	entitiesParam
	Peer *integer `json:"peer"`
}

func (w *world) give(p *giveParams) (any, error) {
	if p.Peer == nil {
		return nil, missing("peer", "the number of the taker")
	}
	return nil, w.owners.Give(int(*p.Peer), convert[replica.Entity](p.Entities)...)
}

func (w *world) grant(p *entityParam) (any, error) { return nil, w.owners.Grant(p.Entity.entity()) }

func (w *world) decline(p *entityParam) (any, error) { return nil, w.owners.Refuse(p.Entity.entity()) }

type lockParams struct {
	entityParam
	Locked *bool `json:"locked"`
}

func (w *world) lock(p *lockParams) (any, error) {
	return nil, w.owners.Lock(p.Entity.entity(), p.Locked == nil || *p.Locked)
}

type touchParams struct {
	Contacts [][]entityID `json:"contacts"`
}

func (w *world) touch(p *touchParams) (any, error) {
	if p.Contacts == nil {
		return nil, missing("contacts", "a list of pairs of entities")
	}
	for i, pair := range p.Contacts {
		if len(pair) != 2 {
			return nil, refuse(invalidParams, `"contacts"[%d] has %d entities; give two`, i, len(pair))
		}
	}
	for _, pair := range p.Contacts {
		w.owners.Touch(pair[0].entity(), pair[1].entity())
	}
	return nil, nil
}

type electionParams struct {
	Margin  float64  `json:"margin"`
	DwellMS *integer `json:"dwell_ms"`
	Scores  []struct {
		entityParam
		Peer  integer `json:"peer"`
		Score float64 `json:"score"`
	} `json:"scores"`
}

// setElection replaces the scores of the entities that it names. A peer without one comes last.
func (w *world) setElection(p *electionParams) (any, error) {
	fresh := map[replica.Entity]map[int]float64{}
	for _, s := range p.Scores {
		e := s.Entity.entity()
		if err := w.known(e); err != nil {
			return nil, err
		}
		if fresh[e] == nil {
			fresh[e] = map[int]float64{}
		}
		fresh[e][int(s.Peer)] = s.Score
	}
	err := w.owners.SetElection(handoff.Election{Margin: p.Margin, Dwell: duration(p.DwellMS), Score: func(e replica.Entity, peer int) float64 {
		if score, ok := w.scores[e][peer]; ok {
			return score
		}
		return math.Inf(-1)
	}})
	if err == nil {
		maps.DeleteFunc(w.scores, func(e replica.Entity, _ map[int]float64) bool { return w.known(e) != nil })
		maps.Copy(w.scores, fresh)
	}
	return nil, err
}
