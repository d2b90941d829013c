package fixed_test

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/tandem/tandem/lockstep/fixed"
)

var edges = []fixed.Num{0, 1, -1, 2, 3, fixed.Half, fixed.One, -fixed.One, fixed.Pi, fixed.Max, fixed.Min, math.MinInt64}

// pairs yields the edges, and numbers of every size.
func pairs(yield func(a, b fixed.Num) bool) {
	for _, a := range edges {
		for _, b := range edges {
			yield(a, b)
		}
	}
	rng := rand.NewPCG(1, 2)
	next := func() fixed.Num { return fixed.Num(rng.Uint64()) >> (rng.Uint64() % 64) }
	for range 20_000 {
		yield(next(), next())
	}
}

func exact(a fixed.Num) *big.Int { return big.NewInt(int64(a)) }

// nearest rounds a quotient, with halves away from zero, into the range.
func nearest(a, b *big.Int) fixed.Num {
	q := new(big.Int).Abs(a)
	q.Add(q, new(big.Int).Rsh(new(big.Int).Abs(b), 1)).Quo(q, new(big.Int).Abs(b))
	if !q.IsInt64() {
		q = exact(fixed.Max)
	}
	return fixed.Num(q.Int64() * int64(a.Sign()*b.Sign()))
}

func TestArithmeticIsExactlyRounded(t *testing.T) {
	one := exact(fixed.One)
	times := func(a, b *big.Int) *big.Int { return new(big.Int).Mul(a, b) }
	for a, b := range pairs {
		squares := new(big.Int).Add(times(exact(a), exact(a)), new(big.Int).Lsh(times(exact(b), exact(b)), 1))
		got := [4]fixed.Num{a.Mul(b), a.Div(b), a.Sqrt(), fixed.Vec3{X: a, Y: b, Z: b}.Len()}
		want := [4]fixed.Num{
			nearest(times(exact(a), exact(b)), one), fixed.Max * fixed.Num(exact(a).Sign()),
			fixed.Num(new(big.Int).Sqrt(times(exact(max(a, 0)), one)).Int64()), nearest(squares.Sqrt(squares), big.NewInt(1)),
		}
		if b != 0 {
			want[1] = nearest(times(exact(a), one), exact(b))
		}
		if got != want {
			t.Fatalf("of %d and %d: %d, want %d", a, b, got, want)
		}
	}
}

func TestAnglesKeepToTheirErrors(t *testing.T) {
	within := func(what string, got fixed.Num, want, steps float64) {
		if math.Abs(got.Float()-want) > steps*fixed.Num(1).Float() {
			t.Fatalf("%s is %v, want %v", what, got, want)
		}
	}
	for a, b := range pairs {
		a &^= 1<<11 - 1 // so that a float holds it
		steps := 1.0
		if a.Abs() > fixed.Int(1e6) {
			steps = 3
		}
		// Package math reduces a large angle exactly only from 2^29 on, so the angle is taken apart.
		whole, part := float64(a.Floor()), (a & (fixed.One - 1)).Float()
		sin, cos := math.Sin(whole)*math.Cos(part)+math.Cos(whole)*math.Sin(part), math.Cos(whole)*math.Cos(part)-math.Sin(whole)*math.Sin(part)
		within(fmt.Sprint("the sine of ", a), a.Sin(), sin, steps)
		within(fmt.Sprint("the cosine of ", a), a.Cos(), cos, steps)
		within(fmt.Sprint("the angle of ", b, a), fixed.Atan2(a, b), math.Atan2(a.Float(), b.Float()), 1)
		if v := (fixed.Vec2{X: a, Y: b}); v.Len() >= fixed.One {
			within(fmt.Sprint("the direction of ", v), v.Unit().X, a.Float()/math.Hypot(a.Float(), b.Float()), 2)
		}
	}
}

func TestConversions(t *testing.T) {
	x, y := fixed.Vec3{X: fixed.One}, fixed.Vec3{Y: fixed.One}
	got := fmt.Sprint(
		fixed.Int(-3), fixed.Ratio(-5, 2).Floor(), fixed.Ratio(-5, 2).Round(), fixed.Ratio(13, 5).Round(), fixed.FromFloat(-0.375),
		fixed.FromFloat(math.NaN()), fixed.FromFloat(math.Inf(-1)) == fixed.Min, x.Cross(y), x.Add(y).Scale(fixed.Half).Sub(y).Dot(y),
		fixed.Vec2{X: fixed.One}.Rotate(fixed.Pi/2).Y, fixed.Vec2{X: fixed.One}.Cross(fixed.Vec2{Y: fixed.Half}), fixed.Vec2{}.Unit(),
	)
	if want := "-3 -3 -2 3 -0.375 0 true {0 0 1} -0.5 1 0.5 {0 0}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Stored replays depend on every bit of these, on every processor.
func TestResultsArePinned(t *testing.T) {
	digest := fnv.New64a()
	for a, b := range pairs {
		v := fixed.Vec2{X: a, Y: b}
		results := []fixed.Num{a.Mul(b), a.Div(b), a.Sqrt(), a.Sin(), a.Cos(), v.Angle(), v.Len(), v.Unit().Y, v.Rotate(b).X, fixed.FromFloat(a.Float())}
		if err := binary.Write(digest, binary.LittleEndian, results); err != nil {
			t.Fatal(err)
		}
	}
	if got := digest.Sum64(); got != 0xd1b327e1c417a92e {
		t.Errorf("the digest is %#x", got)
	}
}
