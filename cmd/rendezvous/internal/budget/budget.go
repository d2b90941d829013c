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
	usage, saved usage
	counted      uint64 // of the node's own total
	spent        bool
	failing      bool // the last save
}

// Open reads the count so far, and makes sure that it can be written. With a limit of 0
// it counts from nothing and touches no file, so that such a node needs no disk.
func Open(file string, limit uint64, log *slog.Logger) (*Budget, error) {
	b := &Budget{file: file, limit: limit, log: log, usage: usage{month: monthOf(time.Now())}}
	if limit == 0 {
		return b, nil
	}
	if err := b.usage.read(file); err != nil {
		return nil, err
	}
	b.saved = b.usage
	return b, b.usage.write(file)
}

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
	// A clock that goes back, as on a boot before the time is set, earns no new budget.
	if month := monthOf(time.Now()); month.After(b.usage.month) {
		b.usage = usage{month: month}
	}
	relay := node.Stats().Relay
	total := relay.ForwardedBytes + headerBytes*relay.Forwarded
	b.usage.bytes += total - b.counted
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

// save lets the node go on when the disk is full, and says so once.
func (b *Budget) save() {
	if b.limit == 0 || b.usage == b.saved {
		return
	}
	err := b.usage.write(b.file)
	if err == nil {
		b.saved = b.usage
	} else if !b.failing {
		b.log.Error("a restart would forget some of the relay's usage", "error", err)
	}
	b.failing = err != nil
}
