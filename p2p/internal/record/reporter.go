package record

import (
	"fmt"
	"time"

	"github.com/tandem/tandem/internal/fields"
	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/report"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

const (
	// reportPause is how long the game waits for a report, which then goes on in the background.
	// A small one thus comes in the same tick on every run of a simulation.
	reportPause = 50 * time.Millisecond
	// reportPatience keeps a disk that hangs from holding up Close for good.
	reportPatience = 5 * time.Second
	// maxReports may be under way at once. A match stops repairing a peer after as many desyncs in a row.
	maxReports = 4
)

// Reporter writes desync reports. It belongs to the game's goroutine, except for Close.
type Reporter struct {
	config   Config
	busy     chan struct{}      // holds a value for each report under way
	outcomes []chan event.Event // of the reports that the game has not been told of, oldest first
}

// NewReporter returns one that writes to the config's folder.
func NewReporter(c Config) *Reporter {
	return &Reporter{config: c, busy: make(chan struct{}, maxReports)}
}

// Follow begins to write a tick's report, if it has one, with the fields that differ. It returns the events of those that are done.
func (r *Reporter) Follow(found *game.Report, named []fields.Difference) (events []event.Event) {
	if found != nil {
		select {
		case r.busy <- struct{}{}:
			r.begin(found, named)
		default:
			events = append(events, event.Event{Type: event.ReportFailed, Text: "the disk does not keep up"}.About(found.Peer).At(found.Frame))
		}
	}
	for len(r.outcomes) > 0 && len(r.outcomes[0]) > 0 {
		events = append(events, <-r.outcomes[0])
		r.outcomes = r.outcomes[1:]
	}
	return events
}

func (r *Reporter) begin(found *game.Report, named []fields.Difference) {
	outcome, done := make(chan event.Event, 1), make(chan struct{})
	r.outcomes = append(r.outcomes, outcome)
	go func() {
		defer guard.Catch()
		outcome <- r.write(found, named)
		close(done)
		<-r.busy
	}()
	select {
	case <-done:
	case <-time.After(reportPause):
	}
}

func (r *Reporter) write(found *game.Report, named []fields.Difference) event.Event {
	content := report.Report{
		Facts: report.Facts{
			Game: r.config.Game, Written: r.config.date(),
			Frame: found.Frame, StateFrame: found.StateFrame, Peer: found.Peer, Donor: found.Donor,
		},
		InputsFrom: found.InputsFrom, Inputs: found.Inputs, Commands: found.Commands, Own: found.Own, Right: found.Right, Fields: named,
	}
	name, err := content.Write(r.config.Files, r.config.Reports)
	e := event.Event{Type: event.DesyncReport, Text: name}.About(found.Peer).At(found.Frame)
	if err != nil {
		e.Type = event.ReportFailed
		e.Text = fmt.Sprintf("no report could be written in %q: %v", r.config.Reports, files.WithoutPath(err))
	}
	return e
}

// Close waits for the reports under way, and lets no more begin.
func (r *Reporter) Close() error {
	limit := time.After(reportPatience)
	for range cap(r.busy) {
		select {
		case r.busy <- struct{}{}:
		case <-limit:
			return fmt.Errorf("a desync report in %q is still being written", r.config.Reports)
		}
	}
	return nil
}
