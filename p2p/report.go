package p2p

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tandem/tandem/internal/report"
	"github.com/tandem/tandem/p2p/internal/match"
)

const (
	// reportPause is how long the game waits for a report, which then goes on in the background.
	// A small one thus comes in the same tick on every run of a simulation.
	reportPause = 50 * time.Millisecond
	// reportPatience keeps a disk that hangs from holding up Close for good.
	reportPatience = 5 * time.Second
	// maxReports may be under way at once. A peer is given up on after as many desyncs in a row.
	maxReports = 4
)

// checkFiles finds out before a room is entered whether its files can be written.
func (o Options) checkFiles() error {
	if o.Record != "" {
		file, err := createRecord(o.Record)
		if err == nil {
			err = errors.Join(file.Close(), os.Remove(o.Record))
		}
		if err != nil {
			return err
		}
	}
	if o.DesyncReports != "" {
		if err := tryFolder(o.DesyncReports); err != nil {
			return fmt.Errorf("%w folder %q for desync reports: %w", ErrInvalid, o.DesyncReports, withoutPath(err))
		}
	}
	return nil
}

func tryFolder(name string) error {
	if err := os.MkdirAll(name, 0o777); err != nil {
		return err
	}
	file, err := os.CreateTemp(name, ".probe-*")
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

// reporter writes desync reports. Only close may be called from another goroutine than the game's.
type reporter struct {
	game, folder string
	busy         chan struct{} // holds one for each report under way
	outcomes     []chan Event  // that the game has not been told, oldest first
}

// follow writes a tick's report, if it has one, and adds the events of those that are done.
func (r *reporter) follow(found *match.Report, events []Event) []Event {
	if found != nil {
		select {
		case r.busy <- struct{}{}:
			r.begin(found)
		default:
			events = append(events, Event{Type: ReportFailed, Peer: found.Peer, Seat: -1, Frame: found.Frame, Text: "the disk does not keep up"})
		}
	}
	for len(r.outcomes) > 0 && len(r.outcomes[0]) > 0 {
		events, r.outcomes = append(events, <-r.outcomes[0]), r.outcomes[1:]
	}
	return events
}

func (r *reporter) begin(found *match.Report) {
	outcome, done := make(chan Event, 1), make(chan struct{})
	r.outcomes = append(r.outcomes, outcome)
	go func() {
		outcome <- r.write(found)
		close(done)
		<-r.busy
	}()
	select {
	case <-done:
	case <-time.After(reportPause):
	}
}

func (r *reporter) write(found *match.Report) Event {
	content := report.Report{
		Facts: report.Facts{
			Game: r.game, Written: time.Now().UTC().Truncate(time.Second),
			Frame: found.Frame, StateFrame: found.StateFrame, Peer: found.Peer, Donor: found.Donor,
		},
		InputsFrom: found.InputsFrom, Inputs: found.Inputs, Own: found.Own, Right: found.Right,
	}
	name, err := content.Write(r.folder)
	event := Event{Type: DesyncReport, Peer: found.Peer, Seat: -1, Frame: found.Frame, Text: name}
	if err != nil {
		event.Type, event.Text = ReportFailed, fmt.Sprintf("no report could be written in %q: %v", r.folder, withoutPath(err))
	}
	return event
}

// close waits for the reports under way, and lets no more begin.
func (r *reporter) close() error {
	limit := time.After(reportPatience)
	for range cap(r.busy) {
		select {
		case r.busy <- struct{}{}:
		case <-limit:
			return fmt.Errorf("a desync report in %q is still being written", r.folder)
		}
	}
	return nil
}
