package budget

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/rendezvous"
)

// node relays packets that are 100 bytes with their headers.
type node struct {
	packets  atomic.Uint64
	rationed atomic.Bool
}

func (n *node) Ration(on bool) { n.rationed.Store(on) }
func (n *node) Stats() rendezvous.Stats {
	packets := n.packets.Load()
	return rendezvous.Stats{Relay: relay.Stats{Forwarded: packets, ForwardedBytes: 72 * packets}}
}

var quiet = slog.New(slog.DiscardHandler)

func watch(t *testing.T, file string, limit uint64) (*Budget, *node, func()) {
	t.Helper()
	b, err := Open(file, limit, quiet)
	if err != nil {
		t.Fatal(err)
	}
	n := &node{}
	stop := b.Watch(n)
	t.Cleanup(stop)
	return b, n, stop
}

func expect(t *testing.T, when string, b *Budget, n *node, used uint64, rationed bool) {
	t.Helper()
	if b.Used() != used || n.rationed.Load() != rationed {
		t.Errorf("%s: used %d, rationed %t", when, b.Used(), n.rationed.Load())
	}
}

func TestAMonthWithRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2000, time.December, 31, 23, 59, 0, 0, time.UTC)))
		file := filepath.Join(t.TempDir(), "usage")
		_, n, stop := watch(t, file, 1000)
		n.packets.Add(9)
		stop()

		b, n, stop := watch(t, file, 1000)
		expect(t, "after a restart", b, n, 900, false)
		n.packets.Add(1)
		time.Sleep(time.Second)
		expect(t, "at the limit", b, n, 1000, true)
		stop()

		b, n, _ = watch(t, file, 1000)
		expect(t, "from the first moment", b, n, 1000, true)
		time.Sleep(time.Minute)
		expect(t, "in the new year", b, n, 0, false)

		n.packets.Add(3)
		time.Sleep(saveEvery + time.Second)
		if text, _ := os.ReadFile(file); string(text) != `{"version":1,"month":"2001-01","bytes":300}`+"\n" {
			t.Errorf("a crash would leave %q", text)
		}
	})
}

func TestMonthsAreInUTC(t *testing.T) {
	if got := monthOf(time.Date(2027, time.March, 1, 1, 0, 0, 0, time.FixedZone("east", 2*60*60))); got.Month() != time.February {
		t.Errorf("got %v", got)
	}
}

func TestAFileDatedAheadCountsOnlyIfTheClockIsThenSet(t *testing.T) {
	for after, want := range map[time.Duration]uint64{time.Minute: 1000, 2 * clockPatience: 0} {
		synctest.Test(t, func(t *testing.T) {
			var ahead atomic.Int64
			now = func() time.Time { return time.Now().AddDate(int(ahead.Load()), 0, 0) }
			t.Cleanup(func() { now = time.Now })
			file := filepath.Join(t.TempDir(), "usage")
			if err := (usage{monthOf(time.Now()).AddDate(1, 0, 0), 1000}).write(file); err != nil {
				t.Fatal(err)
			}
			b, n, _ := watch(t, file, 1000)
			time.Sleep(after)
			expect(t, "a year before", b, n, 0, false)
			ahead.Store(1)
			time.Sleep(time.Second)
			expect(t, "in that month", b, n, want, want > 0)
		})
	}
}

func TestNodesOnOneFileShareTheCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "usage")
		a, first, _ := watch(t, file, 1000)
		time.Sleep(time.Second)
		b, second, _ := watch(t, file, 1000)
		first.packets.Add(4)
		second.packets.Add(6)
		time.Sleep(3 * saveEvery)
		expect(t, "the first", a, first, 1000, true)
		expect(t, "the second", b, second, 1000, true)
	})
}

func TestOnlyALimitNeedsADisk(t *testing.T) {
	file := filepath.Join(t.TempDir(), "no folder", "usage")
	b, n, stop := watch(t, file, 0)
	n.packets.Add(5)
	stop()
	expect(t, "unlimited", b, n, 500, false)
	if _, err := Open(file, 1, quiet); err == nil {
		t.Error("a budget that cannot be kept was accepted")
	}
}

func TestADamagedFileIsLeftAlone(t *testing.T) {
	for text, advice := range map[string]string{
		``:                                     "damaged",
		`{"version":1,"month":"2027-01","byte`: "damaged",
		`{"version":1,"month":"2027-01"}`:      "damaged",
		`{"month":"2027-01","bytes":1}`:        "damaged",
		`{"version":1,"month":"2027-13","bytes":1}`:  "damaged",
		`{"version":1,"month":"2027-01","bytes":-1}`: "damaged",
		`{"version":2,"bytes":"many"}`:               "version 2",
	} {
		file := filepath.Join(t.TempDir(), "node.key.usage")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Open(file, 1000, quiet)
		after, _ := os.ReadFile(file)
		if err == nil || !strings.Contains(err.Error(), advice) || !strings.Contains(err.Error(), "node.key.usage") || string(after) != text {
			t.Errorf("%q: got %v, and the file is now %q", text, err, after)
		}
	}
}
