package roster

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/wire"
)

var rules = Rules{
	Rules: rollback.Rules{TickRate: 60, Window: 8}, Players: 3, MinPlayers: 3, LoadTimeout: time.Second, Topology: Auto, AbsentAfter: time.Second, Timeout: time.Second,
}

func join(id wire.ID, identity byte) Command {
	return Command{Join: &Join{ID: id, Identity: wire.Identity{identity}, Players: make([]Profile, 1)}}
}

func after(t testing.TB, r *Roster, commands ...Command) *Roster {
	t.Helper()
	for i, c := range commands {
		var err error
		if r, err = r.Apply(c); err != nil {
			t.Fatalf("command %d: %v", i, err)
		}
	}
	return r
}

func lobby() *Roster {
	return NewRoster(rules, Key{Seed: make([]byte, 32)}, 1, wire.Identity{1}, make([]Profile, 1), nil)
}

func playing(t testing.TB) *Roster {
	return after(t, lobby(), join(2, 2), join(3, 3), Command{Start: &Start{}})
}

// eras writes each era as its frame and a letter a seat: present, absent or empty.
func eras(r *Roster) string {
	var words []string
	for _, era := range r.Eras {
		word := fmt.Sprint(era.From, ":")
		for _, seat := range era.Seats {
			word += string("-PA"[seat.State])
		}
		if era.Served {
			word += "*"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func seal(attempt, frame int, absent ...wire.ID) Command {
	return Command{Barrier: &Barrier{Drop: Drop{Frame: frame, Absent: absent}, Ballot: Ballot{1, attempt}, Host: 1}}
}

func leave(frame int, id wire.ID, reason string) Command {
	return Command{Drop: &Drop{Frame: frame, Left: []Leaver{{id, Why{Reason: reason}}}}}
}

func TestEras(t *testing.T) {
	back := func(frame int) Command { return Command{Seat: &Seat{ID: 3, Incarnation: 1, Frame: frame}} }
	for want, commands := range map[string][]Command{
		"0:PPP":                      {seal(1, 50)},
		"0:PPP 50:PPA 90:PPP":        {seal(1, 50, 3), back(90)},
		"0:PPP 50:PPA 90:PP-":        {seal(1, 50, 3), leave(90, 3, TimedOut)},
		"0:PPP 50:PPP":               {seal(1, 50, 3), back(50)},
		"0:PPP 40:PAA":               {seal(1, 50, 3), seal(2, 40, 2)}, // whoever had frames 40 to 49 is gone too
		"0:PPP 50:PPA 60:PAA 90:PAP": {seal(1, 50, 3), back(90), seal(2, 60, 2)},
		"0:PPP 50:PPA":               {seal(1, 50, 3), back(90), seal(2, 60, 3)},
		"0:PPP 50:PPA 70:PPA*":       {{Serve: &Serve{70, true}}, seal(1, 50, 3)},
		"50:PPA 9000:PP- 9100:PP-*":  {seal(1, 50, 3), leave(9000, 3, Quit), {Serve: &Serve{9100, true}}},
	} {
		before := playing(t)
		if got := eras(after(t, before, commands...)); got != want || !reflect.DeepEqual(before, playing(t)) {
			t.Errorf("got %s, want %s; the old roster is now %s", got, want, eras(before))
		}
	}
}

func TestSeatsGoBackToTheirIdentity(t *testing.T) {
	r := after(t, playing(t), seal(1, 10, 2, 3), join(12, 2))
	if m := r.Member(12); m.Peer != 1 || m.Seats != 0b010 || m.Present || r.Member(2) != nil {
		t.Errorf("a restart gave %+v", m)
	}
	r = after(t, r, leave(20, 12, TimedOut), leave(20, 3, TimedOut), join(13, 3))
	if m := r.Member(13); m.Seats != 0b100 {
		t.Errorf("a return after leaving gave %+v", m)
	}
}

func TestCommandsThatDoNotFitChangeNothing(t *testing.T) {
	r := after(t, playing(t), seal(2, 10, 3), leave(20, 3, Removed))
	for name, c := range map[string]Command{
		"nothing":        {},
		"banned":         join(4, 3),
		"twin":           join(4, 2),
		"ID in use":      join(2, 9),
		"too many seats": {Join: &Join{ID: 4, Identity: wire.Identity{4}, Players: make([]Profile, 2)}},
		"second start":   {Start: &Start{}},
		"old ballot":     seal(1, 30),
		"negative frame": seal(3, -1),
		"host gone":      leave(30, 1, Quit),
		"present seated": {Seat: &Seat{ID: 2}},
		"short key":      {Rekey: &Key{Seed: []byte{1}}},
	} {
		if got, err := r.Apply(c); got != r || !errors.Is(err, ErrImpossible) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// A joiner whose stream breaks calls again, and may be proposed again before its first Join is committed.
func TestAJoinThatIsCommittedTwiceCountsOnce(t *testing.T) {
	r := after(t, lobby(), join(2, 2))
	if got, err := r.Apply(join(2, 2)); got != r || !errors.Is(err, ErrImpossible) {
		t.Errorf("its space went from %d to %d: %v", r.Member(2).Space, got.Member(2).Space, err)
	}
	if restarted := after(t, r, join(3, 2)); restarted.Member(3).Peer != r.Member(2).Peer {
		t.Error("a new process with its identity has not taken its place")
	}
}

func FuzzApply(f *testing.F) {
	for _, c := range []Command{join(4, 4), seal(1, 5, 2), leave(9, 3, Quit), {Serve: &Serve{7, true}}, {Seat: &Seat{ID: 2, Incarnation: 1}}} {
		b, _ := json.Marshal([]Command{seal(1, 3, 2), c})
		f.Add(b)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		var commands []Command
		_ = json.Unmarshal(b, &commands)
		for _, r := range []*Roster{lobby(), playing(t)} {
			for _, c := range commands {
				r, _ = r.Apply(c)
			}
			r = r.Refound(Refounding{Founder: r.Host, Frame: 5})
			if _, err := rollback.New(rollback.Config{Rules: rules.Rules, View: r.View(r.Host)}); err != nil && len(r.Eras) > 0 {
				t.Errorf("%s: %v", eras(r), err)
			}
		}
	})
}

func TestTheHalvesOfASplitGiveDifferentSpaces(t *testing.T) {
	old, spaces := playing(t), map[int]bool{}
	gone := []Leaver{{3, Why{Reason: TimedOut}}}
	for _, half := range []*Roster{
		after(t, old, seal(1, 50, 3), leave(90, 3, TimedOut)),
		old.Refound(Refounding{Lineage: 7, Founder: 1, Left: gone}),
		old.Refound(Refounding{Lineage: 7, Founder: 2, Left: gone}),
		old.Refound(Refounding{Lineage: 7, Founder: 1}).Refound(Refounding{Lineage: 9, Founder: 1, Left: gone}),
	} {
		joiner := after(t, half, join(4, 4)).Member(4)
		if spaces[joiner.Space] || joiner.Space <= old.Spaces || joiner.Peer != 3 {
			t.Errorf("%+v, after the spaces %v", joiner, spaces)
		}
		spaces[joiner.Space] = true
	}
}

func TestNobodyGoesBackToThoseThatItHasGivenUpOn(t *testing.T) {
	old := playing(t)
	without := func(founder, gone wire.ID) *Roster {
		return old.Refound(Refounding{Lineage: 7, Founder: founder, Left: []Leaver{{gone, Why{Reason: TimedOut}}}})
	}
	first, second := without(1, 3), without(2, 3)
	if old.Parted(first) || first.Parted(second) || first.Parted(after(t, second, join(4, 4))) {
		t.Error("a founder is refused, though it brings nobody back")
	}
	if !first.Parted(without(3, 1)) {
		t.Error("a member that was given up on comes back")
	}
	if !after(t, first, join(4, 4)).Parted(after(t, second, join(4, 4))) {
		t.Error("a member changes its space")
	}
}
