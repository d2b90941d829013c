package rpc

import "github.com/tandem/tandem/p2p"

// Event is a p2p.Event in the wire format. It has the fields of its type, even those that are zero or empty, and no others.
type Event struct {
	Type     p2p.EventType `json:"type"`
	Method   string        `json:"method,omitempty"`
	Peer     *int          `json:"peer,omitempty"`
	Seat     *int          `json:"seat,omitempty"`
	Frame    *int          `json:"frame,omitempty"`
	Path     p2p.Path      `json:"path,omitempty"`
	Reason   *string       `json:"reason,omitempty"`
	Text     *string       `json:"text,omitempty"`
	Topology p2p.Topology  `json:"topology,omitempty"`
	Code     string        `json:"code,omitempty"`
	File     string        `json:"file,omitempty"`
	Done     *int          `json:"done,omitempty"`
	Total    *int          `json:"total,omitempty"`
	Joiner   *int          `json:"joiner,omitempty"`
	Identity []byte        `json:"identity,omitempty"`
}

func newEvent(e p2p.Event, code func() string) Event {
	out := Event{
		Type: e.Type, Peer: optional(e.Peer), Seat: optional(e.Seat), Frame: optional(e.Frame),
		Path: e.Path, Topology: e.Topology, Identity: e.Identity,
	}
	switch e.Type {
	case p2p.Left, p2p.SpectatorLeft, p2p.Dismissed, p2p.TransferFailed, p2p.NodeRefused, p2p.Mismatched:
		out.Reason, out.Text = new(e.Reason), new(e.Text)
	case p2p.PathChanged, p2p.RepairFailed, p2p.NodeRestored:
		out.Reason = new(e.Reason)
	case p2p.DesyncReport:
		out.File = e.Text
	case p2p.Desync, p2p.ReportFailed, p2p.RecordingFailed:
		out.Text = new(e.Text)
	case p2p.CodeChanged:
		out.Code = code()
	case p2p.Transfer:
		out.Done, out.Total = new(e.Done), new(e.Total)
	case p2p.Knocked:
		out.Joiner, out.Reason, out.Text = new(e.Joiner), new(e.Reason), new(e.Text)
	default:
	}
	return out
}
