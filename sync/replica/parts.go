package replica

import (
	"cmp"
	"time"
)

// Three words of this package: a slot is the small number by which a sender names one of its entities on the wire, a
// view is what one receiver has of a slot, and a final is an entity's last values, sent reliably before its despawn.

// parts is all that a world holds. Each part alone writes its fields, and calls only parts that stand above it
// here. Entities and groups are records that they share.
// World, Driver and Custody are three ways in: for the game, for the transport and for package handoff.
type parts struct {
	basics
	outbox      outbox
	definer     definer
	packer      packer
	broadcaster broadcaster
	proxier     proxier
	drawing     drawing
	controls    controls
	tokens      tokens
	rewinder    rewinder
	author      author
	singletons  singletons
	copies      copies
	receiver    receiver
	unpacker    unpacker
	predictor   predictor
	stepper     stepper
	messenger   messenger

	live  *World // that this one trails, if it is a delayed spectator's
	trail *trail // to the world that trails this one

	camera *Camera // nil unless the world is recorded
}

// basics is what every part may use: the time, the peers, what exists, and the settings.
type basics struct {
	clock   *ticker
	peers   *peers
	store   *store
	options *Options
	stats   *Stats
	limit   memoryLimit
}

func newBasics(c Config) basics {
	o := c.withDefaults()
	b := basics{clock: newTicker(c.TickRate, o), options: &o, stats: &Stats{}, limit: memoryLimit(cmp.Or(c.Memory, DefaultMemory))}
	b.peers = &peers{clock: b.clock, self: c.Self, host: -1, blamed: c.Blame}
	b.store = &store{
		clock: b.clock, peers: b.peers, schema: cmp.Or(c.Schema, &Schema{}),
		shapes: map[components]*shape{}, byID: map[Entity]*entity{}, groups: map[Entity]*group{}, origins: map[origin]birth{},
	}
	return b
}

func newParts(c Config) *parts {
	b := newBasics(c)
	p := &parts{basics: b}
	p.outbox = outbox{relevance: relevance{basics: b}}
	p.definer = definer{basics: b, outbox: &p.outbox}
	p.packer = packer{basics: b, outbox: &p.outbox, linkRoom: c.Room, send: func(peer int, packet []byte) {
		if peer == crowdNumber {
			p.broadcaster.take(packet)
		} else {
			c.Send(peer, packet)
		}
	}}
	p.broadcaster = broadcaster{basics: b, outbox: &p.outbox, transport: crowdTransport{Config: c, peers: b.peers}}
	p.proxier = proxier{basics: b, outbox: &p.outbox, definer: &p.definer, broadcaster: &p.broadcaster}
	p.drawing = drawing{basics: b, lingering: lingering{byID: map[Entity]*remnant{}}}
	p.controls = controls{basics: b, outbox: &p.outbox, merge: c.Merge}
	p.tokens = tokens{basics: b, outbox: &p.outbox, drawing: &p.drawing, controls: &p.controls}
	p.rewinder = rewinder{basics: b, outbox: &p.outbox}
	p.author = author{basics: b, outbox: &p.outbox, definer: &p.definer, tokens: &p.tokens, rewinder: &p.rewinder}
	p.singletons = singletons{basics: b, outbox: &p.outbox, author: &p.author}
	p.copies = copies{basics: b, drawing: &p.drawing, tokens: &p.tokens, singletons: &p.singletons}
	p.receiver = receiver{
		basics: b, outbox: &p.outbox, definer: &p.definer, drawing: &p.drawing, controls: &p.controls, tokens: &p.tokens, singletons: &p.singletons, copies: &p.copies,
		proxier: &p.proxier, moves: moves{standby: map[Entity][]*stream{}, adrift: map[Entity]time.Duration{}},
	}
	p.unpacker = unpacker{basics: b, proxier: &p.proxier, drawing: &p.drawing, copies: &p.copies, receiver: &p.receiver}
	p.predictor = predictor{basics: b, drawing: &p.drawing, controls: &p.controls, rewinder: &p.rewinder, guessGroup: group{guess: true}}
	p.stepper = stepper{basics: b, outbox: &p.outbox, controls: &p.controls, rewinder: &p.rewinder, author: &p.author, predictor: &p.predictor}
	p.messenger = messenger{basics: b, outbox: &p.outbox, definer: &p.definer, singletons: &p.singletons, loopback: newMailbox(c.Self.Number, nil), routes: routes{byKey: map[routeKey]*route{}}}
	return p
}
