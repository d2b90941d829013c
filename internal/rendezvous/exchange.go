package rendezvous

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

// exchange sends a request and checks the answer. The first on a connection follows hard on a hello.
// If that is refused, for whatever reason, the connection is out of step: the request's answer is still to come.
func (k *keeper) exchange(ctx context.Context, conn *stream.Conn, request message) (grant, error) {
	defer context.AfterFunc(ctx, conn.Abort)()
	// A write that fails ends the connection, which Read reports.
	greets := k.known != conn
	if greets {
		h := hello{Versions: Spoken, Game: k.config.Game, Returning: k.standing != nil}
		if k.config.Credential != nil {
			h.Credential = k.config.Credential(conn.Identity())
		}
		_ = conn.Write(encode(h))
	}
	_ = conn.Write(encode(request))
	for ; ; greets = false {
		answer, err := conn.Read()
		if err != nil {
			return grant{}, fmt.Errorf("%w (%w)", ErrUnreachable, err)
		}
		m, _ := decode(answer)
		w, welcomed := m.(welcome)
		if r, refused := m.(refusal); refused && greets && k.config.OnAdmission != nil {
			k.config.OnAdmission(0, refusalFor(string(r)))
		}
		if !welcomed || !greets {
			return checkAnswer(request, answer)
		}
		if err := k.welcomed(w); err != nil {
			return grant{}, err
		}
		k.known = conn
	}
}

func (k *keeper) welcomed(w welcome) error {
	if err := CheckVersions(w.Versions); err != nil {
		return err
	}
	if k.config.OnAdmission != nil {
		k.config.OnAdmission(time.Duration(max(0, min(w.Expires, int(maxExpiry.Seconds()))))*time.Second, nil)
	}
	if w.Rationed {
		k.config.Logger.Warn("the node has spent this month's relay budget; only direct paths will carry a match", "reason", ErrRelayBudget.Reason)
	}
	var siblings []Address
	for _, text := range w.Siblings[:min(len(w.Siblings), maxSiblings)] {
		if a, err := ParseAddress(text); err == nil {
			siblings = append(siblings, a)
		}
	}
	if siblings != nil && k.config.OnSiblings != nil {
		k.config.OnSiblings(siblings)
	}
	return nil
}

func checkAnswer(request message, answer []byte) (grant, error) {
	reply, err := decode(answer)
	if err != nil {
		return grant{}, err
	}
	k, knocked := request.(knock)
	switch reply := reply.(type) {
	case moved:
		return grant{reply: reply}, nil
	case Page:
		if request.kind() == kindQuery && !slices.ContainsFunc(reply.Rooms, func(l Listed) bool { return l.Validate() != nil }) {
			return grant{reply: reply}, nil
		}
	case Seeking:
		if request.kind() == kindSeek {
			return grant{reply: reply}, nil
		}
	case refusal:
		return grant{}, refusalFor(string(reply))
	case registered:
		if request.kind() == kindRegister || request.kind() == kindPublish {
			return grant{ticket: reply.Ticket, held: reply.Held}, nil
		}
	case opened:
		if knocked && reply.Count > 0 && reply.Count <= maxDoors {
			return checkDoors(k, reply)
		}
	}
	return grant{}, ErrBadMessage
}

func checkDoors(k knock, reply opened) (grant, error) {
	g := grant{ticket: reply.Ticket}
	for _, s := range reply.Doors[:reply.Count] {
		// A zero identity would have Dial accept any key.
		if s.Claim.Code != k.Code || s.Claim.Identity == (wire.Identity{}) || !s.valid() {
			return grant{}, ErrForgedHost
		}
		g.doors = append(g.doors, Door{s.Claim.ID, s.Claim.Identity})
	}
	return g, nil
}
