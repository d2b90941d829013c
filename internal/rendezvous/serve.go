package rendezvous

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/stream"
)

// serve answers one connection's requests until it ends.
func (n *Node) serve(conn *stream.Conn) {
	stay, evict := context.WithCancel(context.Background())
	defer evict()
	context.AfterFunc(stay, conn.Abort)
	v := &visitor{identity: conn.Identity(), source: conn.Source(), evict: evict}
	limits := n.directory.limits
	probation := time.AfterFunc(limits.joinerLife, evict)
	defer probation.Stop()

	crowded := n.arrive(v)
	defer conn.Close()
	defer n.depart(v)

	pace := rate.NewLimiter(requestsPerSecond, requestBurst)
	for wrongCodes := 0; ; {
		request, err := conn.Read()
		if err != nil || pace.Wait(stay) != nil {
			return
		}
		var reply message
		if err = crowded; err == nil {
			reply, err = n.answer(stay, v, request)
		}
		if errors.Is(err, ErrNoRoom) {
			if wrongCodes++; wrongCodes >= limits.wrongCodes {
				err = ErrGuessing
			}
		}
		switch {
		case err != nil:
			reply = n.refuse(err)
		case reply.kind() == kindRegistered:
			probation.Stop()
		case reply.kind() == kindSeeking, reply.kind() == kindOpened:
			probation.Reset(limits.joinerLife)
		}
		if conn.Write(encode(reply)) != nil || endsConnection(err) {
			return
		}
	}
}

// endsConnection reports whether a refusal is one that asking again cannot change.
func endsConnection(err error) bool {
	return slices.ContainsFunc([]error{
		ErrGuessing, ErrUnproven, ErrVersion, ErrBadMessage, ErrTooLong, ErrNodeFull, ErrCrowded, ErrWrongGame, ErrNoTunnels, ErrNotAdmitted, ErrExpired,
	}, func(final error) bool { return errors.Is(err, final) })
}

func (n *Node) answer(ctx context.Context, v *visitor, request []byte) (message, error) {
	if len(request) > n.directory.limits.MessageBytes {
		return nil, ErrTooLong
	}
	// A later peer may try a request that we lack, and keep its entry.
	if len(request) >= 2 && request[0] == version && request[1] >= kinds {
		return nil, ErrUnknownRequest
	}
	m, err := decode(request)
	if err != nil {
		return nil, err
	}
	if h, ok := m.(hello); ok {
		return n.greet(v, h)
	}
	if !v.greeted { // it has no game, and no credential
		if _, err := n.greet(v, hello{Versions: Spoken}); err != nil {
			return nil, err
		}
	}
	switch m := m.(type) {
	case register:
		return n.register(v, m, nil)
	case publish:
		return n.register(v, m.register, &m.Advert)
	case knock:
		return n.knock(ctx, v, m)
	case Query:
		return n.list(ctx, v, m)
	case Seek:
		return n.seek(v, m)
	}
	return nil, ErrBadMessage
}

func (n *Node) greet(v *visitor, h hello) (message, error) {
	switch {
	case v.greeted || len(h.Game) > maxGameName:
		return nil, ErrBadMessage
	case !Spoken.Shares(h.Versions):
		return welcome{Versions: Spoken}, nil // it is for the peer to say what is wrong
	case n.admit != nil:
		if err := n.admit(Applicant{v.identity, h.Game, h.Credential}); err != nil {
			return nil, err
		}
	}
	v.greeted, v.game, v.returning = true, h.Game, h.Returning
	w := welcome{Versions: Spoken, Rationed: n.rationed.Load()}
	if n.expiry != nil {
		if at := n.expiry(h.Credential); !at.IsZero() {
			w.Expires = max(1, int(min(time.Until(at), maxExpiry).Seconds()))
		}
	}
	for _, sibling := range n.rank(string(v.identity[:]), false) {
		if len(w.Siblings) < maxSiblings {
			w.Siblings = append(w.Siblings, sibling.String())
		}
	}
	return w, nil
}

// enterHidden, under the lock, notes whether v is relay-only.
func (n *Node) enterHidden(v *visitor, hidden bool) error {
	if hidden && v.room == nil && n.rationed.Load() {
		return ErrRelayBudget
	}
	return v.hide(hidden)
}

func (n *Node) register(v *visitor, m register, advert *signalling.Advert) (message, error) {
	// The signature is checked outside the lock, which the relay shares.
	if m.Statement.Claim.Identity != v.identity || !m.Statement.valid() {
		return nil, ErrUnproven
	}
	if advert != nil && advert.Validate() != nil {
		return nil, ErrBadMessage
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	now, room := n.now(), m.Statement.Claim.Code
	if err := n.enterHidden(v, m.Hidden); err != nil {
		return nil, err
	}
	// A room that takes a new key stays with its old one for now.
	if n.directory.rooms[room] == nil && v.statement == nil {
		if to, ok := n.movedTo(room); ok {
			return n.redirect(to), nil
		}
		if n.draining {
			return n.sendOn(room.String())
		}
	}
	reply, err := n.directory.register(now, v, m.Statement)
	if err != nil {
		return nil, err
	}
	n.directory.advertise(v, advert)
	n.noteRoom(now, v)
	return reply, nil
}

func (n *Node) knock(ctx context.Context, v *visitor, k knock) (message, error) {
	reply, err := n.knockHere(v, k)
	if !errors.Is(err, ErrNoRoom) {
		return reply, err
	}
	node, err := n.locate(ctx, k.Code)
	n.mu.Lock()
	defer n.mu.Unlock()
	if err == nil {
		return n.redirect(node), nil
	}
	if errors.Is(err, ErrNoRoom) || errors.Is(err, errUnsure) {
		n.guesses.charge(v.source)
	}
	return nil, err
}

func (n *Node) knockHere(v *visitor, k knock) (message, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	// A right code is refused too, or guessing would go on at full speed.
	if n.guesses.spent(v.source) {
		return nil, ErrGuessing
	}
	if err := n.enterHidden(v, k.Hidden); err != nil {
		return nil, err
	}
	return n.directory.knock(n.now(), v, k)
}

// refuse logs at the debug level, as strangers choose how often it happens.
func (n *Node) refuse(err error) refusal {
	n.log.Debug("refused a request", "reason", Reason(err), "error", err)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.refused[Reason(err)]++
	return refusal(Reason(err))
}

// arrive returns the refusal of a connection that is one too many.
func (n *Node) arrive(v *visitor) (err error) {
	n.log.Debug("a peer connected")
	n.mu.Lock()
	defer n.mu.Unlock()
	switch l := n.directory.limits; {
	case n.connections >= l.Peers:
		err = ErrNodeFull
	case n.sources[v.source] >= l.PeersPerAddress:
		err = ErrCrowded
	}
	n.connections++
	n.sources.add(v.source, +1)
	return err
}

func (n *Node) depart(v *visitor) {
	n.log.Debug("a peer disconnected")
	n.mu.Lock()
	defer n.mu.Unlock()
	n.connections--
	n.sources.add(v.source, -1)
	n.queues.leave(v)
	n.directory.leave(v)
}
