package record

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/sync/replica"
)

// StoreSchema converts a schema, which may be nil.
func StoreSchema(schema *replica.Schema) (stored []replay.Component) {
	if schema == nil {
		return nil
	}
	for _, spec := range schema.Specs() {
		fields, _ := json.Marshal(spec.Fields) // Register has done that too
		stored = append(stored, replay.Component{Name: spec.Name, Fields: fields})
	}
	return stored
}

// CheckSchema names the first component in which a game's schema is not a file's. A game with no schema
// can play a match with rollback, and sees no entities.
func CheckSchema(file *replay.Summary, schema *replica.Schema) error {
	ours, theirs := StoreSchema(schema), file.Schema
	if file.Version < 2 || len(ours) == 0 && !file.Rules.NoRollback {
		return nil
	}
	for i := range max(len(ours), len(theirs)) {
		switch {
		case i >= len(theirs):
			return fmt.Errorf("the replay lacks the component %.64q of this game's schema", ours[i].Name)
		case i >= len(ours):
			return fmt.Errorf("this game's schema lacks the replay's component %.64q", theirs[i].Name)
		case ours[i].Name != theirs[i].Name:
			return fmt.Errorf("this game's schema has the component %.64q where the replay has %.64q", ours[i].Name, theirs[i].Name)
		}
		// The fields are compared as Go values, since a later release may spell them with more keys.
		var fields []replica.Field
		if json.Unmarshal(theirs[i].Fields, &fields) != nil || !reflect.DeepEqual(fields, schema.Specs()[i].Fields) {
			return fmt.Errorf("the fields of the component %.64q are not those that the replay was recorded with", ours[i].Name)
		}
	}
	return nil
}

// HasScenes reports whether the game needs a world.
func (p *Playback) HasScenes() bool { return p.reader.SceneCount > 0 }

// Show brings a stage up to the last Advance. During a seek the stage waits, and at its end it catches up quietly.
func (p *Playback) Show(stage *replica.Stage, fraction float64) {
	if p.goal != nil || p.ended != nil && p.ended.Reason == event.Broken || !p.life.Playing && !p.over {
		return
	}
	frame, quiet := p.frame, p.sought
	if p.over {
		frame = math.MaxInt
	}
	if p.afresh {
		stage.Clear()
	}
	p.sought, p.afresh = false, false
	for more := true; more; {
		scene, err := p.reader.Scenes().Next(p.number(), frame)
		if scene != nil {
			err = stage.Show(scene.Data, scene.Frame, scene.Whole, quiet)
		}
		if err != nil {
			p.end(event.Broken, err.Error())
		}
		more = scene != nil && err == nil
	}
	stage.Present(frame, fraction)
}
