package sidecar

import (
	"fmt"

	"github.com/tandem/tandem/p2p"
)

// A call without an id is carried out like any other, and never answered. Its failure reaches the game as
// an event of its room or, if it was to enter one, in the error of the next call that needs a room.

const (
	callFailed p2p.EventType = "call_failed"
	// maxFailures are reported one by one in an advance. Any more are only counted.
	maxFailures = 64
)

// needsID reports whether a method hands the game work that it could not ask for again.
func needsID(method string) bool { return method == "advance" || method == "due" || method == "step" }

// failures are those of a stay's notifications since the last advance.
type failures struct {
	events []event
	more   int
}

func (f *failures) add(method string, err *callError) {
	if len(f.events) == maxFailures {
		f.more++
		return
	}
	f.events = append(f.events, event{Type: callFailed, Method: method, Reason: new(string(err.Data.Reason)), Text: new(err.Message)})
}

func (f *failures) take() []event {
	events := f.events
	if f.more > 0 {
		events = append(events, event{Type: callFailed, Reason: new(string(busy)), Text: new(fmt.Sprintf("%d more calls without an id have failed", f.more))})
	}
	*f = failures{}
	return events
}

func (s *server) notificationFailed(c call, err *callError) {
	method := fmt.Sprintf("%.40s", c.Method)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil && entries[method] {
		s.noteFailedEntry(method, err)
		return
	}
	s.log.Warn("a call without an id has failed", "method", method, "error", err)
	if s.current != nil {
		s.current.failures.add(method, err)
	}
}

// noteFailedEntry needs s.mu.
func (s *server) noteFailedEntry(method string, err *callError) {
	s.log.Warn("a call without an id has failed", "method", method, "error", err)
	s.failedEntry = fmt.Sprintf("the %s without an id failed with %s: %s", method, err.Data.Reason, err.Message)
}

// entries are the methods that enter a room.
var entries = map[string]bool{"host": true, "join": true, "quick_match": true, "replay": true}
