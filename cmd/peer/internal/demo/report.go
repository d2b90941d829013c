package demo

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tandem/tandem/p2p"
)

// Report is how a match stands.
type Report struct {
	Frames        int            `json:"frames"` // confirmed by all, and equal
	PlannedFrames int            `json:"planned_frames"`
	InSync        bool           `json:"in_sync"`
	Topology      p2p.Topology   `json:"topology"` // in force at the first seat
	Seconds       float64        `json:"seconds"`  // on the clock, since all were seated
	Players       []PlayerReport `json:"players"`
	Error         string         `json:"error,omitempty"`
}

// PlayerReport is one player's side of it.
type PlayerReport struct {
	Seat           int     `json:"seat"`
	Path           string  `json:"path"`    // every kind in use, joined by "+"
	PingMS         float64 `json:"ping_ms"` // the mean over the others
	Rollbacks      int     `json:"rollbacks"`
	Stalls         int     `json:"stalls"`
	BytesPerSecond int     `json:"bytes_per_second"` // sent, to all the others together
	Checksum       string  `json:"checksum"`         // of the last frame compared; "none" if it was absent then
}

func (m *match) report() (_ Report, verdict error) {
	frames, digests, verdict := m.referee.status()
	r := Report{Frames: frames, PlannedFrames: m.referee.frames, InSync: verdict == nil, Players: []PlayerReport{}}
	if m.began.IsZero() {
		return r, verdict
	}
	r.Seconds = max(time.Since(m.began).Round(time.Millisecond), time.Millisecond).Seconds()
	for _, p := range m.players {
		stats := p.room.Stats()
		row := summarize(stats)
		// The count falls if a peer has gone.
		row.BytesPerSecond = int(float64(max(bytesSent(stats), p.sentBefore)-p.sentBefore) / r.Seconds)
		row.Seat, row.Checksum = p.seat, "none"
		if digest, ok := digests[p.seat]; ok {
			row.Checksum = fmt.Sprintf("%016x", digest)
		}
		if p.seat == 0 {
			r.Topology = stats.Topology
		}
		r.Players = append(r.Players, row)
	}
	return r, verdict
}

func bytesSent(stats p2p.Stats) (sum uint64) {
	for _, peer := range stats.Peers {
		sum += peer.BytesSent
	}
	return sum
}

func summarize(stats p2p.Stats) PlayerReport {
	var ping time.Duration
	paths := map[string]bool{}
	for _, peer := range stats.Peers {
		ping += peer.RTT / time.Duration(len(stats.Peers))
		paths[string(peer.Path)] = true
	}
	return PlayerReport{
		Path:      cmp.Or(strings.Join(slices.Sorted(maps.Keys(paths)), "+"), "none"),
		PingMS:    math.Round(ping.Seconds()*1e4) / 10,
		Rollbacks: stats.Rollbacks,
		Stalls:    stats.Stalls,
	}
}

// Line is the report in under 80 columns, for a match in progress.
func (r Report) Line() string {
	const width = 16
	filled := width * r.Frames / max(r.PlannedFrames, 1)
	var ping float64
	var rollbacks int
	for _, p := range r.Players {
		ping += p.PingMS / float64(len(r.Players))
		rollbacks += p.Rollbacks
	}
	return fmt.Sprintf("[%-*s] frame %d of %d, ping %.0f ms, %d rollbacks",
		width, strings.Repeat("#", filled), r.Frames, r.PlannedFrames, ping, rollbacks)
}

// WriteTable writes a row for each player, and the outcome.
func (r Report) WriteTable(out io.Writer) error {
	text := "SEAT\tPATH\tPING\tROLLBACKS\tSTALLS\tBYTES/S SENT\tFINAL CHECKSUM\n"
	for _, p := range r.Players {
		text += fmt.Sprintf("%d\t%s\t%.0f ms\t%d\t%d\t%d\t%s\n", p.Seat, p.Path, p.PingMS, p.Rollbacks, p.Stalls, p.BytesPerSecond, p.Checksum)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintf(table, "%s\n%s\n", text, r.outcome()); err != nil {
		return err
	}
	return table.Flush()
}

func (r Report) outcome() string {
	switch {
	case !r.InSync:
		return fmt.Sprintf("OUT OF SYNC after %d frames.", r.Frames)
	case r.Frames < r.PlannedFrames:
		return fmt.Sprintf("Stopped after %d of %d frames, in sync until then.", r.Frames, r.PlannedFrames)
	}
	return fmt.Sprintf("In sync: every player confirmed the same %d frames, in %.1f s.", r.Frames, r.Seconds)
}
