package rpc

import (
	"fmt"
	"sync"

	"github.com/tandem/tandem/p2p"
)

// A notification is a call without an id. It is carried out like any other, and never answered. Its failure
// reaches the game as an event of its room or, if it was to enter one, in the error of the next call that needs a room.

const (
	callFailed p2p.EventType = "call_failed"
	// maxFailures are reported one by one in an advance. Any more are only counted.
	maxFailures = 64
)

// needsID reports whether a method hands the game work that it could not ask for again.
func needsID(method string) bool { return method == "advance" || method == "due" || method == "step" }

// failures are those of a stay's notifications since the last advance.
type failures struct {
	mu     sync.Mutex
	events []Event
	more   int
}

func (f *failures) add(method string, err *Error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.events) == maxFailures {
		f.more++
		return
	}
	f.events = append(f.events, Event{Type: callFailed, Method: method, Reason: new(string(err.Data.Reason)), Text: new(err.Message)})
}

func (f *failures) take() []Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	events := f.events
	if f.more > 0 {
		events = append(events, Event{Type: callFailed, Reason: new(string(busy)), Text: new(fmt.Sprintf("%d more calls without an id have failed", f.more))})
	}
	f.events, f.more = nil, 0
	return events
}

func (s *stays) notificationFailed(method string, err *Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteFailure(fmt.Sprintf("%.40s", method), err)
}

// noteFailure needs s.mu.
func (s *stays) noteFailure(method string, err *Error) {
	s.log.Warn("a call without an id has failed", "method", method, "error", err)
	if s.current != nil {
		s.current.failures.add(method, err)
	} else if entries[method] {
		s.failedEntry = fmt.Sprintf("the %s without an id failed with %s: %s", method, err.Data.Reason, err.Message)
	}
}

// entries are the methods that enter a room.
var entries = map[string]bool{"host": true, "join": true, "quick_match": true, "replay": true, "wake": true}
