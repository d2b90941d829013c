package rendezvous

import (
	"context"
	"errors"
	"time"

	"github.com/tandem/tandem/internal/link"
)

// serve answers one connection's requests until it ends.
func (n *Node) serve(conn *link.Conn) {
	stay, evict := context.WithCancel(context.Background())
	defer evict()
	context.AfterFunc(stay, conn.Abort)
	v := &visitor{identity: conn.Identity(), evict: evict}
	limits := n.directory.limits
	probation := time.AfterFunc(limits.joinerLife, evict)
	defer probation.Stop()

	n.arrive()
	defer conn.Close()
	defer n.depart(v)

	for wrongCodes := 0; ; {
		request, err := conn.Read()
		if err != nil || stay.Err() != nil {
			return
		}
		reply, err := n.answer(v, request)
		if errors.Is(err, ErrNoRoom) {
			if wrongCodes++; wrongCodes >= limits.wrongCodes {
				err = ErrGuessing
			}
		}
		if err != nil {
			reply = n.refuse(err)
		} else if reply.kind() == kindRegistered {
			probation.Stop()
		}
		if conn.Write(encode(reply)) != nil || endsConnection(err) {
			return
		}
	}
}

// endsConnection reports whether a refusal is one that asking again cannot change.
func endsConnection(err error) bool {
	return errors.Is(err, ErrGuessing) || errors.Is(err, ErrUnproven) ||
		errors.Is(err, ErrVersion) || errors.Is(err, ErrBadMessage)
}

func (n *Node) answer(v *visitor, request []byte) (message, error) {
	m, err := decode(request)
	if err != nil {
		return nil, err
	}
	switch m := m.(type) {
	case register:
		// The signature is checked outside the lock, which the relay shares.
		if m.Statement.Claim.Identity != v.identity || !m.Statement.valid() {
			return nil, ErrUnproven
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		if err := v.hide(m.Hidden); err != nil {
			return nil, err
		}
		return n.directory.register(n.now(), v, m.Statement)
	case knock:
		n.mu.Lock()
		defer n.mu.Unlock()
		if err := v.hide(m.Hidden); err != nil {
			return nil, err
		}
		return n.directory.knock(n.now(), v, m)
	}
	return nil, ErrBadMessage
}

// refuse logs at the debug level, as strangers choose how often it happens.
func (n *Node) refuse(err error) refusal {
	n.log.Debug("refused a request", "reason", Reason(err), "error", err)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.refusals++
	return refusal(Reason(err))
}

func (n *Node) arrive() {
	n.log.Debug("a peer connected")
	n.mu.Lock()
	defer n.mu.Unlock()
	n.connections++
}

func (n *Node) depart(v *visitor) {
	n.log.Debug("a peer disconnected")
	n.mu.Lock()
	defer n.mu.Unlock()
	n.connections--
	n.directory.leave(v)
}
