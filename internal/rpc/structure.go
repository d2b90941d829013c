package rpc

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tandem/tandem/sync/replica"
)

type spawnParams struct {
	Components values   `json:"components"`
	Parent     entityID `json:"parent"`
	With       entityID `json:"with"`
	settingsParams
	Terms      *termsParams `json:"terms"`
	Controller *integer     `json:"controller"`
	By         entityID     `json:"by"`
	Key        *integer     `json:"key"`
}

func (w *world) spawn(p *spawnParams) (any, error) {
	// A spawn in a step uses up its key, so what can be refused is refused first.
	if err := cmp.Or(w.checkValues(p.Components), atLeast(0, "controller", p.Controller)); err != nil {
		return nil, err
	}
	e, err := w.create(p)
	if err != nil {
		return nil, err
	}
	err = w.write([]update{{entityParam{entityID(e)}, p.Components}})
	predicted := p.By != 0 && w.step.Predicted
	if err == nil && p.Controller != nil && !predicted {
		err = w.SetController(e, int(*p.Controller))
	}
	// A refused call changes nothing, so the entity goes again. Despawning a new one cannot fail.
	if err != nil && p.By != 0 {
		_ = w.step.Despawn(e)
	} else if err != nil {
		_ = w.Despawn(e)
	}
	return &entityParam{entityID(e)}, err
}

func (w *world) checkValues(v values) error {
	for _, name := range v.given() {
		c, err := w.component(name)
		if err == nil {
			err = c.Check(v[name])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *world) create(p *spawnParams) (replica.Entity, error) {
	s := replica.Spawn{Settings: p.settings(), Parent: p.Parent.entity(), With: p.With.entity()}
	bare := p.Terms == nil && cmp.Or(s.Parent, s.With) == 0 && s.Priority == 0 && s.Every == 0 && !s.ResendAfterLoss && s.Allow == nil && s.Deny == nil
	switch {
	case p.By == 0 && p.Key == nil && p.Terms == nil:
		return w.Spawn(s)
	case p.Terms != nil && cmp.Or(s.Parent, s.With) != 0:
		return 0, refuse(invalidParams, `give no "terms" beside "parent" or "with": the entity has those of its group`)
	case p.By == 0 && p.Key == nil:
		terms, err := p.Terms.terms()
		if err != nil {
			return 0, err
		}
		return w.owners.Spawn(s, terms)
	case p.By == 0 || p.Key == nil || !bare:
		return 0, refuse(invalidParams, `"by" and "key" go together, and with no terms, settings, "parent" or "with": the entity has those of "by"`)
	case w.step == nil:
		return 0, refuse(outOfOrder, `a spawn "by" an entity belongs in a step; call step first`)
	}
	return w.step.Spawn(p.By.entity(), uint32(*p.Key))
}

// despawn acts within the open step if there is one. A predicted step cannot despawn an entity
// that this peer owns, so that is done outside it.
func (w *world) despawn(p *entityParam) (any, error) {
	e := p.Entity.entity()
	if w.step == nil {
		return nil, w.Despawn(e)
	}
	err := w.step.Despawn(e)
	if w.step.Predicted && errors.Is(err, replica.ErrNotOwner) {
		err = w.Despawn(e)
	}
	return nil, err
}

func (w *world) teleport(p *entityParam) (any, error) { return nil, w.Teleport(p.Entity.entity()) }

type configureParams struct {
	entityParam
	settingsParams
}

func (w *world) configure(p *configureParams) (any, error) {
	return nil, w.Configure(p.Entity.entity(), p.settings())
}

type controllerParams struct {
	entityParam
	Peer *integer `json:"peer"`
}

func (w *world) setController(p *controllerParams) (any, error) {
	if err := atLeast(0, "peer", p.Peer); err != nil {
		return nil, err
	}
	const nobody integer = -1
	return nil, w.SetController(p.Entity.entity(), int(*cmp.Or(p.Peer, new(nobody))))
}

func (w *world) known(e replica.Entity) error {
	if _, ok := w.Info(e); !ok {
		return fmt.Errorf("%w: %d", replica.ErrNoEntity, e)
	}
	return nil
}
