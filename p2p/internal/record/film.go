package record

import (
	"sync"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/game"
	"github.com/tandem/tandem/sync/replica"
)

// A scene is whole once those since the last whole one have wholeAfter times its bytes, and at least minRun. Whole ones
// thus add at most a quarter to a file, and a seek reads about five times what the world takes.
const wholeAfter, minRun = 4, 64 << 10

// Film takes the scenes of a live world, and says which match and frame each is of.
type Film struct {
	keepers []func(replay.Scene)
	world   *replica.Driver // nil until the room has one
	camera  *replica.Camera
	numbers numbering

	started      bool // as of the last tick
	stateless    bool // that was of a match whose state we have yet to be sent
	rolling      bool // that was of a match, or the one that ended it
	match, frame int
	moved        bool // the frame has changed since the last scene
	tick         int  // the world's, then
	untilWhole   int  // bytes
}

// NewFilm gives each scene to some functions, which must not keep its data.
func NewFilm(keepers []func(replay.Scene)) *Film { return &Film{keepers: keepers, match: -1} }

// Begin is called once the room has a world.
func (f *Film) Begin(world *replica.Driver) { f.world, f.camera = world, replica.NewCamera(world) }

// Follow notes a tick, and the room's match.
func (f *Film) Follow(tick *game.Tick, room *roster.Roster) {
	match := f.numbers.follow(tick, room)
	// A late joiner's match may end before its state has come, and is then in no replay. So its news waits.
	// Without rollback there is no state, and the replay has the match once the joiner has caught up.
	f.stateless = tick.Started && !f.started && tick.CatchingUp && (tick.Frame == 0 || room.Rules.NoRollback)
	started := tick.Started && !f.stateless
	frame := f.frame
	switch {
	case started && !f.started && match != f.match:
		f.match, frame, f.moved, f.untilWhole = match, tick.Frame, true, 0
	case started:
		frame = max(frame, tick.Frame)
	case f.started:
		frame++ // the end despawns entities that the last frame still had
	}
	f.moved = f.moved || frame != f.frame
	f.frame = frame
	f.rolling = started || f.started
	f.started = started
}

// Capture is called when the game is done with a tick. It takes the lock only to give the scene away.
func (f *Film) Capture(lock sync.Locker) {
	switch {
	case f.camera == nil || f.stateless:
		return
	case !f.rolling:
		f.camera.Skip()
		return
	case !f.moved && f.tick == f.world.Tick() && !f.camera.HasNews():
		return
	}
	f.moved, f.tick = false, f.world.Tick()
	scene := replay.Scene{Match: f.match, Frame: f.frame, Whole: f.untilWhole <= 0}
	scene.Data = f.camera.Capture(scene.Whole)
	if scene.Data == nil {
		return
	}
	f.untilWhole -= len(scene.Data)
	if scene.Whole {
		f.untilWhole = max(minRun, wholeAfter*len(scene.Data))
	}
	lock.Lock()
	defer lock.Unlock()
	for _, keep := range f.keepers {
		keep(scene)
	}
}
