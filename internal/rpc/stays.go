package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"sync"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/p2p"
)

// maxStays bounds the goroutines of a game that enters and leaves rooms
// without waiting for the answers.
const maxStays = 16

// stays runs a Peer's stays, each on a goroutine of its own. They follow one another strictly, since
// each may need the port of the one before.
type stays struct {
	log     *slog.Logger
	watch   func(*p2p.Room)
	release func(bytes int)
	open    chan struct{} // holds a value while a room is being entered, is open, or is being closed

	mu      sync.Mutex
	current *stay           // nil when in no room, nor on the way into one
	allOver <-chan struct{} // closed once every stay so far has freed its sockets, and answered
	count   int             // of those that are not over, the current one included
	// failedEntry is why the last attempt to enter a room failed, if that was a notification.
	failedEntry string
}

func newStays(config Config) *stays {
	over := make(chan struct{})
	close(over)
	s := &stays{
		log:   cmp.Or(config.Options.Logger, slog.New(slog.DiscardHandler)),
		watch: config.Watch, release: config.Release, open: make(chan struct{}, 1), allOver: over,
	}
	if s.watch == nil {
		s.watch = func(*p2p.Room) {}
	}
	return s
}

// opener enters a room.
type opener func(context.Context) (*p2p.Room, error)

// begin starts a stay, which answers the call once it has entered its room or failed to.
func (s *stays) begin(ctx context.Context, c call, components []*component, open opener) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch old := s.current; {
	case s.count == maxStays:
		return refuse(busy, "%d rooms are still being left; wait for their answers", maxStays)
	case old == nil:
	case old.room == nil:
		return refuse(outOfOrder, "a %s is under way; wait for its answer, or cancel it", old.entry.Method)
	case !old.ended:
		return refuse(outOfOrder, "already in a room; call leave first")
	default:
		s.endCurrent()
	}

	ctx, end := context.WithCancel(ctx)
	st := &stay{entry: c, end: end, components: components, release: s.release, wakes: make(chan struct{}, 1)}
	previous, over := s.allOver, make(chan struct{})
	s.current, s.allOver, s.failedEntry = st, over, ""
	s.count++
	go func() {
		defer guard.Catch()
		defer close(over)
		<-previous
		s.run(ctx, st, open)
	}()
	return nil
}

type leaveResult struct {
	Warning string `json:"warning,omitempty"`
}

// run is a stay from start to finish. It changes the state before each answer, because the game's
// next call may follow at once.
func (s *stays) run(ctx context.Context, st *stay, open opener) {
	defer st.end()
	var answering guard.Group // the room is left even if the game never reads that it has entered
	var left leaveResult
	s.open <- struct{}{}
	entry := st.entry // which wake may replace once the room is entered
	room, err := s.enter(ctx, st, open)
	var result any
	if err == nil {
		s.watch(room)
		result = newEnterResult(room)
	}
	for err == nil {
		answer := result
		reply := entry.reply
		answering.Go(func() { reply(answer, nil) })
		select {
		case <-st.wakes:
		case <-ctx.Done():
		}
		if !s.waking(st) {
			s.watch(nil)
			break
		}
		entry = st.entry
		room, result, err = s.wake(ctx, st, room)
	}
	if room != nil {
		if err := room.Close(); err != nil {
			s.log.Warn("closing the room", "error", err)
			left.Warning = err.Error()
		}
	}
	<-s.open
	answering.Wait()

	s.mu.Lock()
	if s.current == st {
		s.current = nil
		if err != nil && st.entry.ID == nil {
			s.noteFailure(st.entry.Method, asError(err))
		}
	}
	s.count--
	exit := st.exit
	s.mu.Unlock()
	if err != nil && st.entry.ID != nil {
		st.entry.reply(nil, err)
	}
	if exit != nil {
		exit.reply(left, nil)
	}
}

// waking reports whether wake has taken the room from the caller.
func (s *stays) waking(st *stay) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return st.room == nil
}

// enter returns both a room and an error if it got in just as it was cancelled.
func (s *stays) enter(ctx context.Context, st *stay, open opener) (room *p2p.Room, err error) {
	if ctx.Err() == nil {
		room, err = open(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return room, refuse(cancelled, "the %s was cancelled", st.entry.Method)
	}
	st.room = room
	return room, err
}

// leave ends the current stay, if there is one. That answers exit, unless it is nil, once its room is closed.
func (s *stays) leave(exit *call) (found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return false
	}
	s.current.exit = exit
	s.endCurrent()
	return true
}

// cancel ends the current stay if the call with this id is still entering its room.
func (s *stays) cancel(id json.RawMessage) (found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found = s.current != nil && s.current.room == nil && sameID(id, s.current.entry.ID)
	if found {
		s.endCurrent()
	}
	return found
}

// endCurrent makes way for the next stay at once. It belongs to the caller's goroutine, and needs s.mu.
func (s *stays) endCurrent() {
	st := s.current
	st.interrupt()
	if st.room != nil {
		st.room.BeginClose() // the Close in run waits for it
	}
	st.end()
	s.current = nil
}

// entered returns the current stay, or the refusal of a call that needs a room.
func (s *stays) entered() (*stay, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.current == nil && s.failedEntry != "":
		return nil, refuse(outOfOrder, "not in a room: %s", s.failedEntry)
	case s.current == nil:
		return nil, refuse(outOfOrder, "not in a room; call host or join first")
	case s.current.room == nil:
		return nil, refuse(outOfOrder, "not in a room yet; wait for the answer to %s", s.current.entry.Method)
	}
	return s.current, nil
}

// awaitClosed, once the stays' context has ended, waits until no room is open. Package p2p bounds that
// time. The channel closes when the last answers have been given too, which depends on the game.
func (s *stays) awaitClosed() <-chan struct{} {
	s.mu.Lock()
	over := s.allOver
	s.mu.Unlock()
	s.open <- struct{}{}
	<-s.open
	return over
}
