package codec

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
)

const allFlows = Public | Private | ToOwner

type hero struct {
	Alive  bool
	Health int8 `replica:"min=1,max=100"`
	Score  int
	Seed   uint64
	Colour uint32
	Ammo   uint16  `replica:"private"`
	Fuel   int32   `replica:"smooth"`
	Charge float32 `replica:"min=0,max=0.1,precision=0.01"`
	Aim    Vec2    `replica:"min=-1,max=1,precision=0.125,toowner,smooth"`
	At     Vec3    `replica:"min=-1000,max=1000,precision=0.001,smooth"`
	Goal   Vec3    `replica:"min=-1000,max=1000,precision=0.5"`
	Facing Quat    `replica:"bits=16,smooth"`
	Head   PackedQuat
	Name   string `replica:"maxlen=8"`
	Skin   []byte
	Target Entity
	Cards  []string `replica:"maxlen=4,itemlen=5,private"`
	Trail  []Vec2   `replica:"min=0,max=9,precision=1"`
	Hands  [2]struct {
		Grip float64
		Open bool
	} `replica:"min=0,max=1,precision=0.25"`
	Shots Events   `replica:"maxlen=3"`
	Cache chan int `replica:"-"`
}

func someHero() hero {
	h := hero{
		Alive: true, Health: 7, Score: math.MinInt, Seed: math.MaxUint64, Colour: math.MaxUint32, Ammo: 65535, Fuel: -9,
		Charge: 0.1, Aim: Vec2{-1, 0.375}, At: Vec3{1.234, -1000, 0}, Head: PackedQuat{2, 0, 1023, 5},
		Name: "Ω\x00", Skin: []byte{0, 255}, Target: 1<<63 | 5, Cards: []string{"ace", ""}, Trail: []Vec2{{1, 2}, {9, 0}},
	}
	h.Hands[1].Grip, h.Hands[1].Open = 0.75, true
	return h
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func bound[T any]() (*Layout, *Binder[T]) {
	l := must(Compile(must(SpecOf[T]("thing"))))
	return l, must(Bind[T](l))
}

func blank(l *Layout) Value {
	v := Value{make([]int32, l.Ints()), make([]string, l.Blobs())}
	l.Zero(v)
	return v
}

func stored[T any](t testing.TB, b *Binder[T], v T) Value {
	t.Helper()
	dst := blank(b.layout)
	if err := b.Store(dst, &v, allFlows); err != nil {
		t.Fatal(err)
	}
	return dst
}

func near(p, q Quat) bool { return math.Abs(p.dot(q)) > 1-1e-8 }

func TestStructSurvivesStoreAndLoad(t *testing.T) {
	l, b := bound[hero]()
	var got hero
	want := someHero()
	want.Facing = Quat{0, -3, 0, 1}
	b.Load(&got, stored(t, b, want))
	if !near(got.Facing, want.Facing.unit()) {
		t.Errorf("facing %v, want %v", got.Facing, want.Facing.unit())
	}
	if got.Facing = want.Facing; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if b.Load(&got, blank(l)); got.Health != 1 || got.Cards != nil || !near(got.Facing, Quat{W: 1}) {
		t.Errorf("the default is %+v", got)
	}
}

func TestSchemaAndValuesSurviveJSON(t *testing.T) {
	l, b := bound[hero]()
	var spec Spec
	if err := json.Unmarshal(must(json.Marshal(l.Spec())), &spec); err != nil {
		t.Fatal(err)
	}
	twin := must(Compile(spec))
	if twin.Hash() != l.Hash() {
		t.Fatal("the hash changed on the way through JSON")
	}
	h := someHero()
	h.Head = PackedQuat{1, 400, 500, 600}
	want, maps := stored(t, b, h), must(Bind[map[string]any](twin))
	var m map[string]any
	maps.Load(&m, want)
	decoder := json.NewDecoder(strings.NewReader(string(must(json.Marshal(m)))))
	decoder.UseNumber()
	if err := decoder.Decode(&m); err != nil {
		t.Fatal(err)
	}
	if got := stored(t, maps, m); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	spec.Fields[1].Max++
	other := must(Compile(spec))
	if _, err := Bind[hero](other); other.Hash() == l.Hash() || !errors.Is(err, ErrSchema) {
		t.Errorf("a different range goes unnoticed: %v", err)
	}
}

func wantError(t *testing.T, err, class error, words string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %v with %q", err, class, words)
	}
}

func TestBadValues(t *testing.T) {
	l, b := bound[hero]()
	for words, spoil := range map[string]func(*hero){
		`"thing", field "Health": 0 is outside 1 to 100`: func(h *hero) { h.Health = 0 },
		`"At": NaN is outside -1000 to 1000`:             func(h *hero) { h.At.Z = math.NaN() },
		`"Hands[1].Grip": 1.01`:                          func(h *hero) { h.Hands[1].Grip = 1.01 },
		`"Facing"`:                                       func(h *hero) { h.Facing.X = math.Inf(1) },
		`"Head"`:                                         func(h *hero) { h.Head.B = 1024 },
		`"Name": its length, 9`:                          func(h *hero) { h.Name = "123456789" },
		`"Cards": its length, 5`:                         func(h *hero) { h.Cards = make([]string, 5) },
		`"Cards": item 1: its length, 6`:                 func(h *hero) { h.Cards[1] = "knight" },
	} {
		h := someHero()
		spoil(&h)
		wantError(t, b.Store(blank(l), &h, allFlows), ErrValue, words)
	}
	maps := must(Bind[map[string]any](l))
	for name, v := range map[string]any{
		"Health": 1.5, "Alive": 1, "At": []any{1, 2}, "Goal": []any{1, nil, 2}, "Skin": "!", "Target": -1,
		"Cards": []any{nil}, "Trail": 3, "Name": 5, "Typo": 1, "Charge": 0.2,
	} {
		wantError(t, maps.Store(blank(l), &map[string]any{name: v}, allFlows), ErrValue, name)
	}
	shots, _ := l.Ring("Shots")
	wantError(t, l.Push(blank(l), shots, make([]byte, 257)), ErrValue, "Shots")
	wantError(t, l.Push(blank(l), 0, nil), ErrValue, "not an event ring")
}

func specError[T any]() error {
	_, err := SpecOf[T]("thing")
	return err
}

func TestBadSchemas(t *testing.T) {
	type loop []loop
	for words, err := range map[string]error{
		"field of a struct": specError[int](),
		"*int cannot":       specError[struct{ P *int }](),
		"give min":          specError[struct{ F float64 }](),
		"not exported":      specError[struct{ hidden int }](),
		"cannot hold lists": specError[struct{ L loop }](),
		"more than 1024":    specError[struct{ A [1 << 20]bool }](),
		`cannot read "smoth"`: specError[struct {
			N int8 `replica:"smoth"`
		}](),
		"int8 holds": specError[struct {
			N int8 `replica:"max=200"`
		}](),
		"bool cannot use": specError[struct {
			B bool `replica:"smooth"`
		}](),
	} {
		wantError(t, err, ErrSchema, words)
	}
	for words, f := range map[string]Field{
		"unknown":               {Kind: "colour"},
		"one way":               {Kind: KindBool, Private: true, ToOwner: true},
		"does not take":         {Kind: KindString, Bits: 3},
		"finite":                {Kind: KindFloat, Max: math.NaN()},
		"than 32 bits":          {Kind: KindVec2, Max: 1e9, Precision: 0.01},
		"whole numbers":         {Kind: KindInt, Max: 0.5},
		"an int that is smooth": {Kind: KindInt, Smooth: true},
		"4 to 16":               {Kind: KindRotation, Bits: 17},
		"greatest length":       {Kind: KindBytes, MaxLen: -1},
		`needs "of"`:            {Kind: KindList},
		"name of its own":       {Kind: KindBool},
	} {
		f.Name = "f"
		_, err := Compile(Spec{"thing", []Field{f, f}})
		wantError(t, err, ErrSchema, words)
	}
}

func TestFlowsAreKeptApart(t *testing.T) {
	l, b := bound[hero]()
	h, part, copied := someHero(), blank(l), blank(l)
	whole := stored(t, b, h)
	h.Health = 0 // out of range, but not in these flows
	if err := b.Store(part, &h, Private|ToOwner); err != nil {
		t.Fatal(err)
	}
	l.Copy(copied, whole, Private|ToOwner)
	if l.Differ(part, whole) != Public || l.Differ(part, copied) != 0 || l.Differ(part, blank(l)) != Private|ToOwner {
		t.Errorf("stored %v, copied %v", part, copied)
	}
}

func TestBlend(t *testing.T) {
	_, b := bound[hero]()
	about := func(degrees float64) Quat {
		sin, cos := math.Sincos(degrees * math.Pi / 360)
		return Quat{Z: sin, W: cos}
	}
	from := stored(t, b, hero{Health: 1, Facing: about(-80)})
	to := stored(t, b, hero{Health: 2, Facing: about(-120), Aim: Vec2{0.75, -0.25}})
	for at, want := range map[float64]hero{
		0.5: {Health: 1, Facing: about(-100), Aim: Vec2{0.375, -0.125}},
		2:   {Health: 2, Facing: about(-160), Aim: Vec2{1, -0.5}},
	} {
		var got hero
		if b.Blend(&got, from, to, at); got.Health != want.Health || got.Aim != want.Aim || !near(got.Facing, want.Facing) {
			t.Errorf("at %v: %+v", at, got)
		}
	}
}

func TestRingKeepsTheNewest(t *testing.T) {
	l, _ := bound[hero]()
	v := blank(l)
	shots, _ := l.Ring("Shots")
	for _, item := range []string{"a", "b", "", "d", "e"} {
		if err := l.Push(v, shots, []byte(item)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range [][3]int{{0, 0, 2}, {1, 1, 1}, {5, 1, 0}} {
		if taken, beyond := l.Trim(v, shots, c[0]); taken != c[1] || beyond != c[2] {
			t.Errorf("up to item %d: %d taken, and %d still beyond", c[0], taken, beyond)
		}
	}
	got := map[int]string{}
	for n, item := range Items(v.Blobs[shots]) {
		got[n] = item
	}
	if want := map[int]string{3: "", 4: "d", 5: "e"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
