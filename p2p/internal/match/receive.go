package match

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/transfer"
	"github.com/tandem/tandem/p2p/internal/match/uplink"
)

func (m *Match) acceptKeys(from wire.ID, keys []byte, r *roster.Roster) {
	if m.links.AcceptKeys(m.now, from, keys, r) != nil {
		m.malformed++
	}
}

// Deliver takes a payload that the router has opened, on any channel but path.Stream.
func (m *Match) Deliver(now time.Duration, d path.Delivery) {
	m.now = now
	switch from := m.room.Other(d.From); {
	case from == nil || m.offences.Shunned(d.From) != nil || m.phase == ended:
	case d.Channel == control.InputChannel:
		m.receiveInputs(from, d.Payload)
	case d.Channel == control.Channel:
		m.receive(d.From, d.Payload, false)
	case d.Channel == control.EntityChannel:
		m.mailbox.Put(now, from, d.Payload)
	case d.Channel == path.Bulk:
		m.receiveBulk(d.From, d.Payload)
	case d.Channel != control.DatagramChannel:
		m.malformed++
	case m.takeDatagram != nil:
		m.takeDatagram(from.Peer, d.Payload)
	}
}

func (m *Match) receiveBulk(from wire.ID, payload []byte) {
	switch p, ok := transfer.ParsePacket(payload); {
	case uplink.IsPadding(payload):
	case !ok:
		m.malformed++
	case p.ToDonor:
		m.reject(from, m.uploads.Receive(m.now, from, p))
	default:
		m.reject(from, m.repairer.Download.Receive(m.now, from, p))
	}
}

func (m *Match) receiveInputs(from *roster.Member, packet []byte) {
	if m.session == nil {
		return // the sender has heard of the start before us
	}
	if m.monitor.Elsewhere(m.now, from.ID) {
		return // inputs name no lineage
	}
	if m.session.Receive(m.now, int(from.ID), packet) != nil {
		m.blame(from.ID, "impossible inputs")
		return
	}
	m.monitor.Heard(m.now, from.ID, true)
	if m.leader.Barrier.IsOpen() {
		m.lead()
	}
}

// Message takes what has arrived on a stream.
func (m *Match) Message(now time.Duration, from wire.ID, message []byte) {
	m.now = now
	m.receive(from, message, true)
}

// receive takes a control message, from a stream or a datagram.
func (m *Match) receive(from wire.ID, b []byte, onStream bool) {
	if m.offences.Shunned(from) != nil {
		return
	}
	msg, err := control.Parse(b)
	if err != nil {
		m.reject(from, err)
		return
	}
	switch member := m.room.Other(from); {
	case m.phase == ended:
	case m.phase == joining:
		welcome, err := m.joiner.Receive(m.now, from, msg.Message)
		if welcome != nil {
			err = m.enter(from, *welcome)
			if err != nil {
				err = fmt.Errorf("%w: %w", control.ErrMismatch, err)
			}
		}
		m.failJoin(err)
	case member == nil:
		m.gate.Receive(m.now, from, msg.Message)
	default:
		m.fromMember(member, &msg, onStream)
	}
	m.lead()
}

// fromMember takes the messages that count in any lineage, and passes on the rest if they are of ours.
func (m *Match) fromMember(from *roster.Member, msg *control.Envelope, onStream bool) {
	switch impossible := msg.Impossible(from.ID); {
	case impossible != "":
		m.blame(from.ID, impossible)
	case onStream && msg.Hello != nil: // it is in the roster, and has not heard so
		m.acceptKeys(from.ID, msg.Hello.Keys, m.room.Roster)
		m.welcomer.Owe(from.ID, m.room.Hosting())
		if !m.room.Hosting() {
			m.gate.Redirect(m.now, from.ID)
		}
	case onStream && msg.Keys != nil:
		m.mailbox.Confirm(from, msg.Space)
		m.acceptKeys(from.ID, msg.Keys, m.room.Roster)
	case msg.Bye:
		signs := m.monitor.Member(from.ID)
		signs.Gone = cmp.Or(signs.Gone, &roster.Why{Reason: roster.Quit})
	case msg.Lineage != m.room.Lineage:
		if onStream && msg.Welcome != nil {
			m.monitor.Founded(m.now, from.ID)
			m.followFounder(from.ID, *msg.Welcome)
		}
	case msg.Form == control.Raft:
		m.mailbox.Trust(from.ID)
		m.reject(from.ID, m.room.Log.Receive(m.now, from.ID, msg.Body, m.monitor.WantsNewLeader(m.now)))
		m.monitor.Heard(m.now, from.ID, false)
	default:
		m.dispatch(from, &msg.Message)
	}
}

// dispatch passes a message to the part that it is for.
func (m *Match) dispatch(from *roster.Member, msg *control.Message) {
	switch now, id := m.now, from.ID; {
	case msg.Heartbeat != nil:
		m.monitor.TakeHeartbeat(now, from, *msg.Heartbeat)
	case msg.Freeze != nil:
		m.monitor.Heard(now, id, false)
		m.leader.Barrier.Freeze(now, id, *msg.Freeze)
	case msg.Frozen != nil:
		m.monitor.Heard(now, id, false)
		m.leader.Barrier.Frozen(now, id, *msg.Frozen)
	case msg.Out != nil && m.room.InCharge(id):
		m.becomeEnded(*msg.Out)
	case msg.Remove != nil && id == m.room.Host:
		m.removals.Take(*msg.Remove)
	case msg.Node != 0 && id == m.room.Host && m.takeNode != nil:
		m.takeNode(id, msg.Node)
	case msg.Accuse != wire.Node:
		m.offences.Accused(id, msg.Accuse)
	case msg.Requests != nil:
		m.grants.Take(id, msg.Requests)
	case msg.Poll != nil:
		m.judge.Answer(now, id, *msg.Poll)
	case msg.Vote != nil:
		m.judge.Vote(id, *msg.Vote)
	case msg.Links != nil:
		m.leader.Topology.Take(id, *msg.Links)
	case msg.Try > 0 && id == m.room.Host:
		m.meter.Try(msg.Try)
	case msg.Want != nil:
		m.uploads.Want(now, from, *msg.Want)
	case msg.Header != nil:
		if why := m.repairer.Header(now, id, *msg.Header); why != nil {
			m.quit(*why)
		}
	case msg.Got != nil:
		m.uploads.Got(now, from, *msg.Got)
	}
}

// reject deals with a part's error over a message, if there is one. Only some are the sender's own fault.
func (m *Match) reject(from wire.ID, err error) {
	switch {
	case err == nil:
	case errors.Is(err, roster.ErrContested):
		m.monitor.Contested(m.now)
	case errors.Is(err, roster.ErrForged):
		m.blame(from, "an impossible message for the roster's log")
	case errors.Is(err, control.ErrUnreadable), errors.Is(err, transfer.ErrBadChunk):
		m.blame(from, err.Error())
	default:
		m.malformed++
	}
}

// blame notes an offence. what completes "it sent".
func (m *Match) blame(id wire.ID, what string) {
	m.malformed++
	if member := m.room.Other(id); member != nil && m.phase != ended && !m.offences.Blamed(id) {
		m.log.Warn("a peer has sent what no Tandem would", "peer", member.Peer, "offence", what)
		m.offences.Blame(id, what)
	}
}

// blameForWorld is blame for an offence that the World has found.
func (m *Match) blameForWorld(now time.Duration, id wire.ID, what string) {
	m.now = now
	if !m.offences.Blamed(id) {
		m.blame(id, what)
	}
}
