package replica

import (
	"encoding/binary"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// A scene is what a game could read of its world at the end of a frame, as the change from the scene before. A Camera
// writes scenes and a Stage shows them. Replays hold them, so their form must never change; docs/formats.md specifies it.

// The flags of an entity in a scene.
const (
	sceneDescribed  = 1 << iota // its description follows, and its values are changes from zeros
	sceneDrawnApart             // Draw gives another value than Get, which follows that
	sceneUndrawn                // Draw gives none
	sceneJumps                  // it is not to be drawn on the way from its last value
	sceneEnded                  // Info.Ended
	sceneSingleton
	sceneGone

	sceneFlags = 1<<iota - 1
)

// description is what seldom changes of an entity in a scene.
type description struct {
	components
	owner, controller int
	parent            Entity
}

func (d description) append(b []byte) []byte {
	for _, n := range [...]uint64{uint64(d.components), uint64(d.owner + 1), uint64(d.controller + 1), uint64(d.parent)} {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

// figure is an entity as the scenes so far have left it.
type figure struct {
	id Entity
	description
	shape        *shape
	flags        uint64
	value, drawn codec.Value
	pass         int // the number of the last scene that had it
}

func (f *figure) describe(d description, s *shape) {
	f.description, f.shape = d, s
	f.value = codec.Value{Ints: make([]int32, s.Ints()), Blobs: make([]string, s.Blobs())}
}
