package sidecar

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/tandem/tandem/p2p"
)

// maxStays bounds the goroutines of a game that enters and leaves rooms
// without waiting for the answers.
const maxStays = 16

// stay is the time from a host, join or replay until its room is closed. Stays follow
// one another strictly, since each may need the port of the one before.
type stay struct {
	entry      call
	end        context.CancelFunc
	components []*component

	// These belong to the reading goroutine.
	world   *world // nil until it is needed
	ended   bool   // the game was told that it is out of the room
	briefed bool   // the game has had the present match's seed and settings
	shares  []int  // the frames whose states the next advance must bring
	spent   int    // bytes of the states whose transfers the last answer finished

	// Guarded by server.mu.
	room     *p2p.Room // nil until entered
	exit     *call     // the leave to answer once the room is closed
	failures failures
}

type opener func(context.Context) (*p2p.Room, error)

func (s *server) begin(ctx context.Context, c call, components []*component, open opener) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch old := s.current; {
	case s.stays == maxStays:
		return refuse(busy, "%d rooms are still being left; wait for their answers", maxStays)
	case old == nil:
	case old.room == nil:
		return refuse(outOfOrder, "a %s is under way; wait for its answer, or cancel it", old.entry.Method)
	case !old.ended:
		return refuse(outOfOrder, "already in a room; call leave first")
	default:
		s.endStay()
	}

	ctx, end := context.WithCancel(ctx)
	st, previous, vacated := &stay{entry: c, end: end, components: components}, s.vacated, make(chan struct{})
	s.current, s.vacated, s.failedEntry = st, vacated, ""
	s.stays++
	go func() {
		defer close(vacated)
		<-previous
		s.run(ctx, st, open)
	}()
	return nil
}

// run is a stay from start to finish. It changes the server's state before each
// answer, because the game's next call may follow at once.
func (s *server) run(ctx context.Context, st *stay, open opener) {
	defer st.end()
	var answering sync.WaitGroup // the room is left even if the game never reads that it has entered
	var result left
	s.inRoom <- struct{}{}
	room, err := s.enter(ctx, st, open)
	if err == nil {
		s.config.Watch(room)
		place := entered{Code: room.Code(), Peer: room.Peer(), Seats: list(room.Seats())}
		answering.Go(func() { s.reply(st.entry, place, nil) })
		<-ctx.Done()
		s.config.Watch(nil)
	}
	if room != nil {
		if err := room.Close(); err != nil {
			s.log.Warn("closing the room", "error", err)
			result.Warning = err.Error()
		}
	}
	<-s.inRoom
	answering.Wait()

	s.mu.Lock()
	if s.current == st {
		s.current = nil
		if err != nil && st.entry.ID == nil {
			s.noteFailedEntry(st.entry.Method, asCallError(err))
		}
	}
	s.stays--
	exit := st.exit
	s.mu.Unlock()
	if err != nil && st.entry.ID != nil {
		s.reply(st.entry, nil, err)
	}
	if exit != nil {
		s.reply(*exit, result, nil)
	}
}

// left is the result of leave.
type left struct {
	Warning string `json:"warning,omitempty"`
}

// enter returns both a room and an error if it got in just as it was cancelled.
func (s *server) enter(ctx context.Context, st *stay, open opener) (room *p2p.Room, err error) {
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

func (s *server) leave(c call) error {
	if err := c.decode(&struct{}{}); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return refuse(outOfOrder, "not in a room, so there is none to leave")
	}
	s.current.exit = &c
	s.endStay()
	return nil
}

type cancellation struct {
	Cancelled bool `json:"cancelled"`
}

func (s *server) cancel(c call) (any, error) {
	var p struct {
		ID json.RawMessage `json:"id"`
	}
	if err := c.decode(&p); err != nil {
		return nil, err
	}
	if p.ID == nil || !validID(p.ID) {
		return nil, refuse(invalidParams, `parameter "id" must be the id of the call to cancel`)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	pending := s.current != nil && s.current.room == nil && sameID(p.ID, s.current.entry.ID)
	if pending {
		s.endStay()
	}
	for l := range s.lookups {
		if sameID(p.ID, l.call.ID) {
			l.end()
			pending = true
		}
	}
	return cancellation{pending}, nil
}

// endStay makes way for the next stay at once. It belongs to the reading goroutine, which holds s.mu.
func (s *server) endStay() {
	s.stepIn(nil)
	if room := s.current.room; room != nil {
		room.BeginClose() // the stay's own Close waits for it
	}
	s.current.end()
	s.current = nil
}

// letGo is the reading goroutine's last act.
func (s *server) letGo() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.endStay()
	}
}

// seatedFor decodes the parameters of a call that needs a room, and returns the stay in it.
func (s *server) seatedFor(c call, params any) (*stay, error) {
	if err := c.decode(params); err != nil {
		return nil, err
	}
	return s.seated()
}

func (s *server) seated() (*stay, error) {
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

// awaitStays, once the server's context is done, waits for the room to close, and a little longer for
// the game to take the last answers.
func (s *server) awaitStays() {
	s.mu.Lock()
	vacated := s.vacated
	s.mu.Unlock()
	s.inRoom <- struct{}{} // p2p bounds how long entering is cancelled, and closing takes
	<-s.inRoom
	answered := make(chan struct{})
	go func() {
		<-vacated
		s.searching.Wait()
		close(answered)
	}()
	select {
	case <-answered:
	case <-time.After(exitPatience / 4):
	}
}
