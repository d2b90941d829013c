package fields_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/tandem/tandem/internal/fields"
	"github.com/tandem/tandem/lockstep/fixed"
	"github.com/tandem/tandem/p2p"
)

type player struct {
	x      int32
	speed  fixed.Num
	angle  float32
	name   string
	target *player
}

type cell struct{ x, y int }

type chat struct {
	sync.Mutex
	lines map[string]int
}

type world struct {
	leader  *player
	players []player
	grid    [3][4]byte
	items   map[cell]*player
	scores  map[string]int
	owners  map[*player]int
	mode    any
	loop    []any
	self    *world
	chat    *chat
	effects p2p.Effects[int]
	blends  [2]p2p.Blend
	onHit   func()
}

func newWorld() *world {
	w := &world{
		players: make([]player, 3), items: map[cell]*player{{1, 2}: {}}, scores: map[string]int{"ann": 1}, owners: map[*player]int{{}: 1},
		mode: 3, loop: make([]any, 1), chat: &chat{}, onHit: func() {},
	}
	w.self, w.loop[0], w.players[2].x, w.players[1].angle = w, w.loop, 1040, math.Float32frombits(0x7fc00000)
	w.players[0].target, w.players[1].target = &w.players[1], &w.players[0]
	return w
}

func TestCompareNamesFields(t *testing.T) {
	for want, change := range map[string]func(*world){
		"players[2].x: 1041 against 1040":                     func(w *world) { w.players[2].x++ },
		"players[2].speed: 0.5 against 0":                     func(w *world) { w.players[2].speed = fixed.Half },
		"players[2].angle: -0 against 0":                      func(w *world) { w.players[2].angle = math.Float32frombits(1 << 31) },
		`players[2].name: "\x1b[2J" against ""`:               func(w *world) { w.players[2].name = "\x1b[2J" },
		"players: length 2 against 3":                         func(w *world) { w.players = w.players[:2] },
		"grid[2][1]: 7 against 0":                             func(w *world) { w.grid[2][1] = 7 },
		"items[{1 2}].x: 5 against 0":                         func(w *world) { w.items[cell{1, 2}].x = 5 },
		`scores["ann"]: absent against present`:               func(w *world) { clear(w.scores) },
		"owners: length 0 against 1":                          func(w *world) { clear(w.owners) },
		"leader: present against absent":                      func(w *world) { w.leader = &player{} },
		"mode: 4 against 3":                                   func(w *world) { w.mode = 4 },
		`mode: string("easy") against int(3)`:                 func(w *world) { w.mode = "easy" },
		"mode: nil against int(3)":                            func(w *world) { w.mode = nil },
		"players[1].angle: NaN (bytes 0000c0ff) against NaN ": func(w *world) { w.players[1].angle = math.Float32frombits(0xffc00000) },
		"": func(w *world) {
			w.effects.Emit(p2p.Step{}, 1)
			w.blends[1].At(p2p.Tick{Frame: 3}, 1, 2)
			w.chat.lines = map[string]int{"hi": 1}
		},
	} {
		w := newWorld()
		before := fields.Copy(w)
		change(w)
		for _, other := range []*world{newWorld(), before} {
			if got := fields.List(fields.Compare(w, other)); !strings.HasPrefix(got, want) || want == "" && got != "" {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestWhatIsFoundIsBounded(t *testing.T) {
	chain := func(x int32) (head *player) {
		for range 15_000 {
			head = &player{x: x, target: head}
			x = 0
		}
		return head
	}
	if found := fields.Compare(fields.Copy(chain(1)), chain(2)); len(found) != 1 || len(found[0].Path) > 200 || !strings.HasSuffix(found[0].Path, "target.x") {
		t.Errorf("at the end of a long chain: %.300v", found)
	}
	if found := fields.Compare(make([]byte, 1<<20), []byte(strings.Repeat("x", 1<<20))); len(found) != fields.Most || !strings.HasSuffix(fields.List(found), "and more") {
		t.Errorf("%d differences", len(found))
	}
}

func TestOnlyPlainDataIsClonedWhole(t *testing.T) {
	for i, shared := range []any{func() {}, make(chan int), uintptr(1), &chat{}, []chat{{}}, map[*player]int{{}: 1}} {
		if _, whole := fields.Clone(shared); whole {
			t.Errorf("value %d was cloned whole", i)
		}
	}
	w := &world{players: make([]player, 1, 5)}
	w.self = w
	if clone, whole := fields.Clone(w); !whole || clone == w || clone.self != clone || cap(clone.players) != 5 {
		t.Errorf("whole: %v, %+v", whole, clone)
	}
}

// sized cannot load without its constructor. Its Load panics on a state that is too long.
type sized struct {
	cells  []byte
	loads  int
	camera int
}

func (g *sized) Save(buf []byte) []byte { return append(buf, g.cells...) }

func (g *sized) Load(state []byte) error {
	g.loads++
	copy(g.cells, state)
	if len(state) > len(g.cells) {
		panic("too long")
	}
	if len(state) < len(g.cells) {
		return errors.New("too short")
	}
	return nil
}

func TestBetweenNamesWhatLoadSetsAndPutsTheGameBack(t *testing.T) {
	for other, want := range map[string]string{"\x01\x03": "cells[1]: 2 against 3", "\x05": "", "\x05\x05\x05": ""} {
		game := &sized{cells: []byte{8, 9}, camera: 4}
		found, err := fields.Between(game, []byte{1, 2}, []byte(other))
		if err != nil || fields.List(found) != want || string(game.cells) != "\x08\x09" {
			t.Errorf("against %q: %v, %v, and the game is left as %+v", other, found, err, game)
		}
	}
}

// opaque reuses its description.
type opaque struct {
	sized
	description map[string]any
}

func (g *opaque) DescribeState(state []byte) any {
	g.description["lives"] = state[0]
	return g.description
}

func TestADescriberIsNotLoaded(t *testing.T) {
	game := &opaque{description: map[string]any{}}
	found, err := fields.Between(game, []byte{1}, []byte{2})
	if err != nil || fields.List(found) != "lives: 1 against 2" || game.loads > 0 {
		t.Errorf("%v, %v, after %d loads", found, err, game.loads)
	}
	if found, err := fields.Between(game, nil, []byte{2}); found != nil || err != nil {
		t.Errorf("after a panic: %v, %v", found, err)
	}
}

func TestJSONIsDescribed(t *testing.T) {
	found := fields.Described(fields.JSON{}, []byte(`{"players":[{"x":9007199254740993}],"a b":"x"}`), []byte(`{"players":[{"x":9007199254740992}],"a b":"y"}`))
	if got, want := fields.List(found), `players[0].x: 9007199254740993 against 9007199254740992, ["a b"]: "x" against "y"`; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"\u001b":["\u009b",1]}`), []byte(`{"\u001b":["\u202e",{}]}`))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		if text := fmt.Sprint(fields.Compare(fields.JSON{}.DescribeState(a), fields.JSON{}.DescribeState(b))); strings.ContainsAny(text, "\x1b\u009b\u202e\r\n") {
			t.Errorf("%q", text)
		}
	})
}
