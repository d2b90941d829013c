package budget

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/tandem/tandem/internal/rendezvous"
)

const (
	// headerBytes is IPv4's and UDP's. Peers prefer IPv4, and the relay does not count by family.
	headerBytes = 20 + 8
	// countEvery bounds how far the relay overshoots, and saveEvery what a crash forgets.
	countEvery, saveEvery = 250 * time.Millisecond, 10 * time.Second
	// clockPatience is far longer than a server takes to learn the time after a boot.
	clockPatience = time.Hour
)

// Node is the part of a rendezvous.Node that a budget needs.
type Node interface {
	Stats() rendezvous.Stats
	Ration(on bool)
}

// Budget is one node's.
type Budget struct {
	file  string
	limit uint64
	log   *slog.Logger
	used  atomic.Uint64 // a copy of usage.bytes

	// The rest belongs to the goroutine that Watch starts.
	usage   usage
	unsaved uint64 // of its bytes
	counted uint64 // of the node's own total
	spent   bool
	failing bool // the last save

	// ahead is the file's count if that was of a month to come. Either it is wrong, or our clock has
	// yet to be set, so it counts only if the clock gets there within clockPatience.
	ahead  usage
	opened time.Time
}

// Open reads the count so far, and makes sure that it can be written. With a limit of 0
// it counts from nothing and touches no file, so that such a node needs no disk.
func Open(file string, limit uint64, log *slog.Logger) (*Budget, error) {
	b := &Budget{file: file, limit: limit, log: log, usage: usage{month: monthOf(now())}, opened: time.Now()}
	if limit == 0 {
		return b, nil
	}
	return b, update(file, func(kept *usage) {
		switch {
		case kept.month.After(b.usage.month):
			b.ahead = *kept
			log.Warn("the relay's usage is dated ahead of the clock, so this month counts from zero", "month", kept.month.Format(monthLayout))
		case kept.month.Equal(b.usage.month):
			b.usage = *kept
		default:
			*kept = b.usage
		}
	})
}

// now is the wall clock, which tests set.
var now = time.Now

// Used returns this month's bytes, with their headers.
func (b *Budget) Used() uint64 { return b.used.Load() }

// Limit returns the bytes allowed in a month, or 0 for any number.
func (b *Budget) Limit() uint64 { return b.limit }

// Watch holds a node to the budget, from before it returns until stop, which saves the count.
func (b *Budget) Watch(node Node) (stop func()) {
	b.count(node)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for counts, saves := time.Tick(countEvery), time.Tick(saveEvery); ; {
			select {
			case <-counts:
				b.count(node)
			case <-saves:
				b.save()
			case <-ctx.Done():
				b.count(node)
				b.save()
				return
			}
		}
	}()
	return func() { cancel(); <-done }
}

func (b *Budget) count(node Node) {
	if month := monthOf(now()); !month.Equal(b.usage.month) {
		b.usage, b.unsaved = usage{month: month}, 0
		if month.Equal(b.ahead.month) && time.Since(b.opened) < clockPatience {
			b.usage = b.ahead
		}
	}
	relay := node.Stats().Relay
	total := relay.ForwardedBytes + headerBytes*relay.Forwarded
	b.usage.bytes += total - b.counted
	b.unsaved += total - b.counted
	b.counted = total
	b.used.Store(b.usage.bytes)

	spent := b.limit > 0 && b.usage.bytes >= b.limit
	if spent == b.spent {
		return
	}
	b.spent = spent
	node.Ration(spent)
	if spent {
		b.log.Warn("the relay budget is spent, so only direct matches work", "until", b.usage.month.AddDate(0, 1, 0), "budget_bytes", b.limit)
	} else {
		b.log.Info("a new month's relay budget begins", "budget_bytes", b.limit)
	}
	b.save()
}

// save adds our bytes to the file's, and learns of those that other nodes have added. It lets the node go
// on when the disk is full, and says so once.
func (b *Budget) save() {
	if b.limit == 0 {
		return
	}
	sum := b.usage
	err := update(b.file, func(kept *usage) {
		if kept.month.Equal(sum.month) {
			sum.bytes = max(sum.bytes, kept.bytes+b.unsaved)
		}
		*kept = sum
	})
	if err == nil {
		b.usage, b.unsaved = sum, 0
	} else if !b.failing {
		b.log.Error("a restart would forget some of the relay's usage", "error", err)
	}
	b.failing = err != nil
}
