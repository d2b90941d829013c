package match

import (
	"crypto/ed25519"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/admission"
	"github.com/tandem/tandem/p2p/internal/match/conduct"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
	"github.com/tandem/tandem/p2p/internal/match/leader"
	"github.com/tandem/tandem/p2p/internal/match/links"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
	"github.com/tandem/tandem/p2p/internal/match/mail"
	"github.com/tandem/tandem/p2p/internal/match/repair"
	"github.com/tandem/tandem/p2p/internal/match/requests"
	"github.com/tandem/tandem/p2p/internal/match/transfer"
	"github.com/tandem/tandem/p2p/internal/match/uplink"
)

// Match is one member's view of a room.
type Match struct {
	player Player
	net    Network
	log    *slog.Logger
	now    time.Duration // of the call in progress

	phase   phase
	room    roster.Copy
	session *rollback.Session // while a match is on
	why     roster.Why        // the phase is ended
	joinErr error             // the phase never got beyond joining
	leaving bool              // the game has gone, and we play on while what it has sent is delivered

	parts
	delayed *game.DelayLine // for a spectator with a delay

	inputDelay          *int // the game's own choice
	nextWatch, nextPlay time.Duration
	takeDatagram        func(peer int, payload []byte)
	takeNode            func(host wire.ID, port uint16)
	malformed           uint64
	audience            []wire.ID // scratch for sendHeartbeats
}

// parts are wired to each other once, in newMatch.
type parts struct {
	out       control.Sender
	events    event.Queue
	announcer event.Announcer
	view      game.View
	mailbox   mail.Box

	joiner   *admission.Joiner // while the phase is joining
	gate     admission.Gate
	entry    admission.Entry
	welcomer *admission.Welcomer
	links    *links.Table
	meter    *uplink.Meter
	monitor  *liveness.Monitor
	election liveness.Election
	offences conduct.Offences
	removals conduct.Removals
	own      requests.Own
	grants   *requests.Grants
	leader   leader.Leader
	uploads  transfer.Uploads
	repairer repair.Repairer
	judge    repair.Judge
}

func newMatch(now time.Duration, player Player, net Network) *Match {
	m := &Match{player: player, net: net, log: player.Logger, now: now, nextWatch: now, nextPlay: clock.Never}
	room, out, events, log, status := &m.room, &m.out, &m.events, m.log, m.status
	room.Self.ID = net.Self
	m.out = control.Sender{Streams: net.Streams, Datagrams: net.Router}
	m.monitor = liveness.NewMonitor(room, status)
	m.links = links.NewTable(links.Config{
		Room: room, Monitor: m.monitor, Election: &m.election, Router: net.Router, Out: out, Events: events, Log: log,
		Entities: len(player.Schema) > 0, Spectate: player.Spectate,
	})
	m.meter = uplink.NewMeter(room, net.Router)
	m.announcer = event.Announcer{Queue: events, Log: log, Restarted: m.monitor.Restarted}
	m.election = liveness.Election{Monitor: m.monitor, RTT: m.links.RTT}
	m.mailbox = mail.Box{Room: room, Links: m.links, Meter: m.meter, Offence: m.blameForWorld}

	m.offences = conduct.Offences{Room: room, Monitor: m.monitor, Out: out, Connected: m.links.Connected}
	m.removals = conduct.Removals{Room: room, Monitor: m.monitor, Out: out}
	m.entry = admission.Entry{Room: room}
	m.gate = admission.Gate{Room: room, Monitor: m.monitor, Entry: &m.entry, Removals: &m.removals, Out: out, Events: events, Log: log, Own: player.hello()}
	m.welcomer = admission.NewWelcomer(m.links, &m.entry)

	m.own = requests.Own{Room: room, Out: out, Events: events, Connected: m.links.Connected}
	m.own.Profiles = slices.Clone(player.Players)
	m.own.Reports = player.Reports
	m.grants = requests.NewGrants(&m.own)

	m.uploads = transfer.Uploads{Room: room, Out: out, Paths: net.Router, Events: events, Log: log, Game: status, Wrong: m.repairer.Wrong, OwnState: m.repairer.OwnState}
	m.repairer = repair.Repairer{
		Room: room, Monitor: m.monitor, Links: m.links, Events: events, Log: log, Game: status, Reports: player.Reports, Delay: player.Delay,
		Uploads: &m.uploads, Download: &transfer.Download{Room: room, Out: out, Paths: net.Router, Events: events},
	}
	m.judge = repair.Judge{Room: room, Monitor: m.monitor, Out: out, Game: status}

	m.leader = leader.Leader{
		Room: room, Monitor: m.monitor, Game: status, Log: log, Random: m.random, SendHeartbeats: m.sendHeartbeats,
		Barrier: &leader.Barrier{Room: room, Monitor: m.monitor, Out: out, Game: status}, Topology: leader.NewTopology(room, m.meter, out),
		Gate: &m.gate, Entry: &m.entry, Offences: &m.offences, Removals: &m.removals, Own: &m.own, Grants: m.grants, Judge: &m.judge, Repairer: &m.repairer,
	}
	return m
}

// Host opens a room. Without a Router in net, nobody else can join it.
func Host(now time.Duration, player Player, rules roster.Rules, net Network) (*Match, error) {
	var identity wire.Identity
	key := roster.Key{Seed: make([]byte, ed25519.SeedSize)}
	if net.Router == nil {
		net.Self = 1
	}
	m := newMatch(now, player, net)
	if net.Router != nil {
		if rules.Open() {
			m.entry.Pepper = m.random(admission.PepperSize)
		}
		key = m.entry.NewKey(rules, m.random(ed25519.SeedSize))
		identity = wire.Identity(player.Key[ed25519.SeedSize:])
	}
	rules.Locked = player.Password != ""
	if err := m.found(roster.NewRoster(rules, key, net.Self, identity, player.Players, player.Settings)); err != nil {
		return nil, err
	}
	m.lead()
	return m, nil
}

// Join asks these members of a room for seats, the likeliest host first. Seated tells how it went.
func Join(now time.Duration, player Player, net Network, contacts []signalling.Contact) *Match {
	m := newMatch(now, player, net)
	m.joiner = admission.NewJoiner(now, net.Self, player.hello(), contacts, &m.out, m.links.KeyShare)
	m.watch()
	return m
}

// status is how the parts learn of our own game.
func (m *Match) status() game.Status {
	return game.Status{
		Session: m.session, Tick: &m.view.Tick,
		Flags: game.Flags{Running: m.phase == running, Ended: m.phase == ended, Loading: m.own.Loading(), Sharing: len(m.uploads.Owed()) > 0},
	}
}

func (m *Match) random(n int) []byte {
	b := make([]byte, n)
	if _, err := io.ReadFull(m.net.Entropy, b); err != nil {
		m.log.Error("no entropy", "error", err)
	}
	return b
}
