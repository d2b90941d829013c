package p2p

import (
	"cmp"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/record"
	"github.com/tandem/tandem/p2p/internal/wall"
)

const minReplaySpeed, maxReplaySpeed = 0.01, 1000

// Replay opens a file that Options.Record wrote, for the same loop as a live match. Of the
// options it uses Game, which must be the file's, ReplaySpeed, SelfTest and Files. A file that is
// damaged fails here, with ErrBadReplay; one that was cut short plays up to the cut.
//
// The game is a spectator whose Peer is -1: it has no seats, and any inputs are ignored. It is
// given each match's first state by Load, and gets a Desync event if a state does not come out
// as recorded. Under WhenReady it must answer Loading with Loaded. Hold and Resume pause it.
// SetReady, SetPlayer, SetInputDelay and Finish do nothing, and the other orders fail with ErrUsage.
func Replay(file string, options Options) (*Room, error) {
	speed := cmp.Or(options.ReplaySpeed, 1)
	if inRange := speed >= minReplaySpeed && speed <= maxReplaySpeed; !inRange {
		return nil, fmt.Errorf("%w replay speed %v: choose from %v to %v", ErrInvalid, speed, minReplaySpeed, maxReplaySpeed)
	}
	reader, err := replay.Open(options.files(), file)
	if err != nil {
		return nil, err
	}
	if reader.Game != options.Game {
		reader.Close()
		return nil, fmt.Errorf("%w: the replay is of %.200q, and this game is %.200q", ErrMismatch, reader.Game, options.Game)
	}
	playback := record.NewPlayback(reader, speed)
	r := &Room{driver: wall.New(), match: playback, local: true, replayed: &replayedGame{playback: playback}}
	r.entities = entities{room: r, schema: options.Schema}
	if options.SelfTest {
		r.selfTest = &lockstep.SelfTest{}
	}
	r.reporter = record.NewReporter(record.Config{}) // a playback brings no reports
	r.closeFiles = reader.Close
	return r, nil
}

// replayedGame is a Checksummer in a replay. The file may be from before the game had a checksum of its
// own, so where that is not the recorded one, the XXH64 of the state is given instead.
type replayedGame struct {
	Game
	playback *record.Playback
	state    []byte
}

// wrap returns the game to play the replay on.
func (g *replayedGame) wrap(game Game) Game {
	if lockstep.OwnChecksum(game) == nil {
		return game
	}
	g.Game = game
	return g
}

func (g *replayedGame) StateChecksum() uint64 {
	if sum := lockstep.OwnChecksum(g.Game).StateChecksum(); g.playback.Expects(sum) {
		return sum
	}
	g.state = g.Save(g.state[:0])
	return xxhash.Sum64(g.state)
}
