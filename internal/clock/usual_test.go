package clock

import (
	"slices"
	"testing"
	"time"
)

// exchange has two sides send a stamp every 50 ms for 20 s. Side 0's packets arrive when arrives says, and
// side 1's take 20 ms. It returns the longest mean and backlog that each side has had.
func exchange(arrives func(sent time.Duration) time.Duration) (mean, backlog [2]time.Duration) {
	type packet struct {
		to          int
		at          time.Duration
		stamp, echo Stamp
		echoes      bool
	}
	var sides [2]UsualPing
	var flight []packet
	for now := time.Duration(0); now < 20*time.Second; now += ms {
		if now%(50*ms) == 0 {
			for from, at := range []time.Duration{arrives(now), now + 20*ms} {
				echo, echoes := sides[from].Echo(now)
				flight = append(flight, packet{1 - from, at, StampAt(now), echo, echoes})
			}
		}
		flight = slices.DeleteFunc(flight, func(p packet) bool {
			if p.at > now {
				return false
			}
			side := &sides[p.to]
			side.Heard(now, p.stamp)
			if p.echoes {
				side.Echoed(now, p.echo)
			}
			mean[p.to], backlog[p.to] = max(mean[p.to], side.Mean()), max(backlog[p.to], side.Backlog())
			return true
		})
	}
	return mean, backlog
}

func TestAnOutageInOneDirectionLengthensNeitherSidesUsualPing(t *testing.T) {
	mean, backlog := exchange(func(sent time.Duration) time.Duration {
		if sent < time.Second {
			return sent + 20*ms
		}
		return sent.Truncate(800*ms) + 1200*ms // it lets its backlog go now and then, and never all of it
	})
	if max(mean[0], mean[1]) > 45*ms || min(backlog[0], backlog[1]) < 400*ms {
		t.Errorf("round trips of up to %v, and backlogs of %v", mean, backlog)
	}
}

func TestUsualPingFollowsALinkThatIsSlowButDelivers(t *testing.T) {
	for name, extra := range map[string]func(time.Duration) time.Duration{
		"a longer route":  func(sent time.Duration) time.Duration { return min(sent.Truncate(5*time.Second), 500*ms) },
		"a growing queue": func(sent time.Duration) time.Duration { return min(sent/10, 500*ms) },
	} {
		mean, _ := exchange(func(sent time.Duration) time.Duration { return sent + 20*ms + extra(sent) })
		if min(mean[0], mean[1]) < 530*ms {
			t.Errorf("%s: round trips of %v, want 540 ms", name, mean)
		}
	}
}
