package rpc

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/sync/replica"
)

// values are an entity's components, and their fields, by name.
type values map[string]fields

type fields map[string]any

func (w *world) component(name string) (*component, error) {
	if i := slices.IndexFunc(w.components, func(c *component) bool { return c.Name() == name }); i >= 0 {
		return w.components[i], nil
	}
	return nil, refuse(invalidParams, `there is no component %.64q in the "schema" that the room was entered with`, name)
}

func (w *world) read(get func(*component) (map[string]any, bool)) values {
	all := values{}
	for _, c := range w.components {
		if value, ok := get(c); ok {
			all[c.Name()] = value
		}
	}
	return all
}

func (w *world) current(e replica.Entity) values {
	return w.read(func(c *component) (map[string]any, bool) { return c.Get(w.World, e) })
}

// over returns the fields that are given, and for the rest those that were.
func (f fields) over(was map[string]any) map[string]any {
	all := map[string]any{}
	maps.Copy(all, was)
	for key, value := range f {
		if value != nil {
			all[key] = value
		}
	}
	return all
}

type update struct {
	entityParam
	Components values `json:"components"`
}

// given returns the names of the components, in order, but for those that are null.
func (v values) given() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v)), func(name string) bool { return v[name] == nil })
}

// write carries out all the updates, or none.
func (w *world) write(updates []update) error {
	for _, u := range updates {
		if err := cmp.Or(u.check(), w.known(u.Entity.entity())); err != nil {
			return err
		}
	}
	var undo []func() error
	for _, u := range updates {
		for _, name := range u.Components.given() {
			c, err := w.component(name)
			if err == nil {
				e := u.Entity.entity()
				was, had := c.Get(w.World, e)
				err = c.Set(w.World, e, u.Components[name].over(was))
				undo = append(undo, func() error {
					if had {
						return c.Set(w.World, e, was)
					}
					return c.Remove(w.World, e)
				})
			}
			if err != nil {
				for _, f := range slices.Backward(undo) {
					_ = f() // only the one that failed can fail again
				}
				return err
			}
		}
	}
	return nil
}

type setParams struct {
	Entities []update `json:"entities"`
}

func (w *world) set(p *setParams) (any, error) {
	if p.Entities == nil {
		return nil, missing("entities", `a list of {"entity", "components"}`)
	}
	return nil, w.write(p.Entities)
}

type getParams struct {
	Entities []entityID `json:"entities"`
	Draw     bool       `json:"draw"`
	At       *float64   `json:"at"`
}

type entityState struct {
	Entity     entityID      `json:"entity"`
	Owner      int           `json:"owner"`
	Controller *int          `json:"controller"`
	Parent     entityID      `json:"parent"`
	Tick       int           `json:"tick"`
	State      handoff.State `json:"state"`
	Writable   bool          `json:"writable"`
	Locked     bool          `json:"locked"`
	Frozen     bool          `json:"frozen"`
	Ended      bool          `json:"ended"`
	Components values        `json:"components"`
}

type getResult struct {
	Entities   []entityState `json:"entities"`
	Singletons values        `json:"singletons"`
}

func (w *world) get(p *getParams) (any, error) {
	if p.Draw && p.At != nil {
		return nil, refuse(invalidParams, `give either "draw" or "at"`)
	}
	wanted := convert[replica.Entity](p.Entities)
	if p.Entities == nil {
		wanted = slices.Sorted(w.Entities())
	}
	result := &getResult{Entities: []entityState{}, Singletons: w.read(func(c *component) (map[string]any, bool) { return c.Singleton(w.World) })}
	for _, e := range wanted {
		info, known := w.Info(e)
		if !known {
			continue
		}
		status, _ := w.owners.Status(e)
		result.Entities = append(result.Entities, entityState{
			entityID(e), info.Owner, optional(info.Controller), entityID(info.Parent), info.Tick, status.State, status.Writable, status.Locked, status.Frozen, info.Ended,
			w.read(func(c *component) (map[string]any, bool) {
				switch {
				case p.Draw:
					return c.Draw(w.World, e)
				case p.At != nil:
					return c.At(w.World, e, *p.At)
				}
				return c.Get(w.World, e)
			}),
		})
	}
	return result, nil
}

type dueEntity struct {
	Entity     entityID `json:"entity"`
	Ticks      int      `json:"ticks"`
	Components values   `json:"components"`
}

type dueResult struct {
	Entities []dueEntity `json:"entities"`
}

func (w *world) due(*struct{}) (any, error) {
	result := &dueResult{[]dueEntity{}}
	for _, e := range slices.Sorted(w.Entities()) {
		if ticks := w.Due(e); ticks > 0 {
			result.Entities = append(result.Entities, dueEntity{entityID(e), ticks, w.current(e)})
		}
	}
	return result, nil
}

type singletonParams struct {
	Component string `json:"component"`
	Value     fields `json:"value"`
}

func (w *world) setSingleton(p *singletonParams) (any, error) {
	c, err := w.component(p.Component)
	if err != nil {
		return nil, err
	}
	was, _ := c.Singleton(w.World)
	return nil, c.SetSingleton(w.World, p.Value.over(was))
}

type componentParams struct {
	entityParam
	Component string `json:"component"`
}

func (w *world) unset(p *componentParams) (any, error) {
	c, err := w.component(p.Component)
	if err != nil {
		return nil, err
	}
	return nil, c.Remove(w.World, p.Entity.entity())
}

type emitParams struct {
	componentParams
	Field string `json:"field"`
	Data  string `json:"data"`
}

func (w *world) emit(p *emitParams) (any, error) {
	c, err1 := w.component(p.Component)
	data, err2 := unbase64(`"data"`, p.Data)
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	return nil, c.Emit(w.World, p.Entity.entity(), p.Field, data)
}
