package p2p

import (
	"cmp"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/record"
	"github.com/tandem/tandem/p2p/internal/wall"
	"github.com/tandem/tandem/sync/replica"
)

const minReplaySpeed, maxReplaySpeed = 0.01, 1000

// Replay opens a file that Options.Record wrote, for the same loop as a live match. Of the
// options it uses Game and Schema, which must be the file's, ReplaySpeed, SelfTest, Checksum and Files. A file that
// is damaged fails here, with ErrBadReplay; one that was cut short plays up to the cut.
//
// The game is a spectator whose Peer is -1: it has no seats, and any inputs are ignored. It is
// given each match's first state by Load, and gets a Desync event if a state does not come out
// as recorded. Under WhenReady it must answer Loading with Loaded. Hold and Resume pause it.
// Its World has the entities, events and messages that the recording peer saw, all as other peers'.
// SetReady, SetPlayer, SetInputDelay and Finish do nothing, and the other orders fail with ErrUsage.
func Replay(file string, options Options) (*Room, error) {
	speed := cmp.Or(options.ReplaySpeed, 1)
	if err := checkSpeed(speed); err != nil {
		return nil, err
	}
	reader, err := replay.Open(options.files(), file)
	if err != nil {
		return nil, err
	}
	if reader.Game != options.Game {
		reader.Close()
		return nil, fmt.Errorf("%w: the replay is of %.200q, and this game is %.200q", ErrMismatch, reader.Game, options.Game)
	}
	if err := record.CheckSchema(&reader.Summary, options.Schema); err != nil {
		reader.Close()
		return nil, fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	r := replayRoom(wall.New(), record.NewPlayback(reader, speed), options.Schema)
	if options.SelfTest {
		r.selfTest = newSelfTest(r.Rules())
	}
	r.replayed.checksum, r.closeFiles = options.Checksum, reader.Close
	return r, nil
}

func replayRoom(clock driver.Driver, playback *record.Playback, schema *replica.Schema) *Room {
	r := &Room{driver: clock, match: playback, local: true, replayed: &replayedGame{playback: playback}}
	r.runner.Hash = r.replayed.hash
	r.entities = entities{room: r, schema: schema}
	r.reporter = record.NewReporter(record.Config{}) // a playback brings no reports
	r.closeFiles = func() error { return nil }
	return r
}

func checkSpeed(speed float64) error {
	if inRange := speed >= minReplaySpeed && speed <= maxReplaySpeed; !inRange {
		return fmt.Errorf("%w replay speed %v: choose from %v to %v", ErrInvalid, speed, minReplaySpeed, maxReplaySpeed)
	}
	return nil
}

// RecordedMatch is one match of a replay, which goes from state First to state Last. Match is its number, as in Lobby.
type RecordedMatch struct{ Match, First, Last int }

// Recorded lists the matches of a replay. It is empty in a live room.
func (r *Room) Recorded() (matches []RecordedMatch) {
	if r.replayed == nil {
		return nil
	}
	for _, m := range r.replayed.playback.Matches() {
		matches = append(matches, RecordedMatch{m.Number, m.First, m.Last})
	}
	return matches
}

// Seek makes a replay's next calls of Advance go to a frame of the match that it is playing, or has played last. It stays
// held if it was, and otherwise plays on from there. The steps on the way are CatchUp, and the status is CatchingUp
// until the call that arrives. Seek belongs to the goroutine that calls Advance, and works after the replay has ended too.
//
// It fails with ErrInvalid for a frame below 0 or after the last that Recorded gives, and with ErrUsage in a live room. A frame
// that the recording peer skipped stands for the next one that it had, so 0 is always the beginning.
func (r *Room) Seek(frame int) error {
	return r.inReplay(func(p *record.Playback, _ time.Duration) error { return r.sought(p.Seek(frame)) })
}

// SeekMatch is Seek in any match of the replay. The game is told of the change of match as usual.
func (r *Room) SeekMatch(match, frame int) error {
	return r.inReplay(func(p *record.Playback, _ time.Duration) error { return r.sought(p.SeekMatch(match, frame)) })
}

// sought takes the room back from its end if a seek has begun, and returns the seek's error.
func (r *Room) sought(err error) error {
	if err == nil {
		r.ended, r.due = nil, 0
	}
	return err
}

// SingleStep holds a replay, and has Advance play one frame more, with its effects. To step back, Seek.
func (r *Room) SingleStep() error {
	return r.inReplay(func(p *record.Playback, _ time.Duration) error {
		p.SingleStep()
		return nil
	})
}

// SetReplaySpeed replaces Options.ReplaySpeed, at once.
func (r *Room) SetReplaySpeed(speed float64) error {
	return r.inReplay(func(p *record.Playback, now time.Duration) error {
		err := checkSpeed(speed)
		if err == nil {
			p.SetSpeed(now, speed)
		}
		return err
	})
}

func (r *Room) inReplay(call func(p *record.Playback, now time.Duration) error) error {
	return r.do(func(now time.Duration) error {
		if r.replayed == nil {
			return fmt.Errorf("%w: this room is live, and not a replay", ErrUsage)
		}
		return call(r.replayed.playback, now)
	})
}

// replayedGame finds a game's checksums in a replay. A file does not say which kind it holds, and may be from
// before the game had its present one, or from another language. So each kind is tried until one is as recorded.
type replayedGame struct {
	Game
	playback *record.Playback
	checksum func([]byte) uint64 // of the options; may be nil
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
	return g.hash(g.state)
}

func (g *replayedGame) hash(state []byte) (sum uint64) {
	for _, kind := range []func([]byte) uint64{g.checksum, xxhash.Sum64, CRC32} {
		if kind == nil {
			continue
		}
		sum = kind(state)
		if g.playback.Expects(sum) {
			break
		}
	}
	return sum
}
