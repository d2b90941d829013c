package p2p_test

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/report"
	"github.com/tandem/tandem/p2p"
)

// memory is a p2p.Files with no disk behind it.
type memory struct {
	mu    sync.Mutex
	files fstest.MapFS
	full  bool // every write fails
}

var memoryDate = time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)

func (m *memory) Now() time.Time { return memoryDate }

func (m *memory) Create(name string) (p2p.File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files[name] != nil {
		return nil, fs.ErrExist
	}
	m.files[name] = &fstest.MapFile{}
	return memoryFile{m, name}, nil
}

func (m *memory) CreateIn(folder, pattern string) (p2p.File, error) {
	return m.Create(path.Join(folder, strings.Replace(pattern, "*", "1", 1)))
}

func (m *memory) Open(name string) (fs.File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.files.Open(name)
}

func (m *memory) Remove(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.files, name)
	return nil
}

type memoryFile struct {
	in   *memory
	name string
}

func (f memoryFile) Name() string { return f.name }
func (f memoryFile) Sync() error  { return nil }
func (f memoryFile) Close() error { return nil }

func (f memoryFile) Write(b []byte) (int, error) {
	f.in.mu.Lock()
	defer f.in.mu.Unlock()
	if f.in.full {
		return 0, errors.New("no space left")
	}
	file := f.in.files[f.name]
	file.Data = append(file.Data, b...)
	return len(b), nil
}

func TestFilesCanBeKeptInMemory(t *testing.T) {
	t.Chdir(t.TempDir())
	kept := &memory{files: fstest.MapFS{}}
	o := p2p.Options{Game: options.Game, Record: "a.replay", DesyncReports: "reports", Files: kept}
	tb, _, c := trio(t, 1, p2p.Rules{}, options, o)
	tb.corrupted = true
	frame := c.game.Corrupt(5)
	tb.until("a report", time.Hour, func() bool { return len(c.saw(p2p.DesyncReport)) == 1 })
	tb.Run(time.Second)
	if err := c.Close(); err != nil {
		t.Fatal(err)
	}
	onDisk, err := os.ReadDir(".")
	if err != nil || len(onDisk) > 0 || len(kept.files) != 2 {
		t.Fatalf("the disk has %v, and the memory %v: %v", onDisk, kept.files, err)
	}

	found, err := report.Read(kept, c.saw(p2p.DesyncReport)[0].Text)
	if err != nil || found.Frame != frame || !found.Written.Equal(memoryDate) {
		t.Errorf("the report is %+v: %v", found, err)
	}
	reader, err := replay.Open(kept, o.Record)
	if err != nil || reader.Cut || !reader.Recorded.Equal(memoryDate) {
		t.Fatalf("the recording is %+v: %v", reader, err)
	}
	synctest.Test(t, func(t *testing.T) {
		room, game := openReplay(t, o.Record, o), new(referee.Referee).NewGame()
		for room.Wait(t.Context()) == nil {
			if _, err := room.Advance(rewinder{game}); err != nil {
				t.Fatal(err)
			}
		}
		if last := reader.Matches[0].Last; game.Frame() != last || last <= frame {
			t.Errorf("the replay ends at frame %d of %d", game.Frame(), last)
		}
	})

	if _, err := p2p.Local(o, p2p.Rules{}); !errors.Is(err, fs.ErrExist) || !errors.Is(err, p2p.ErrInvalid) {
		t.Errorf("recording again gave %v", err)
	}
	if _, err := p2p.Replay("b.replay", o); !errors.Is(err, fs.ErrNotExist) || !errors.Is(err, p2p.ErrBadReplay) {
		t.Errorf("a missing replay gave %v", err)
	}
}

func TestMatchOutlivesItsDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room, err := p2p.Local(p2p.Options{Record: "a.replay", Files: &memory{files: fstest.MapFS{}, full: true}}, p2p.Rules{})
		if err != nil {
			t.Fatal(err)
		}
		game, failures := new(referee.Referee).NewGame(), 0
		for game.Frame() < 100 && room.Wait(t.Context()) == nil {
			tick, err := room.Advance(game, nil)
			if err != nil {
				t.Fatal(err)
			}
			for _, e := range tick.Events {
				if e.Type == p2p.RecordingFailed && strings.Contains(e.Text, "no space left") {
					failures++
				}
			}
		}
		if err := room.Close(); err == nil || failures != 1 || game.Frame() != 100 {
			t.Errorf("%d failures by frame %d, and then %v", failures, game.Frame(), err)
		}
	})
}
