package p2p

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match"
	"github.com/tandem/tandem/sync/replica"
)

// None stands for zero where a zero value means the default: in Rules.Window,
// Rules.InputDelay and Options.Seats.
const None = -1

// Rules are chosen by whoever opens the room, and bind every peer in it.
type Rules struct {
	// Players is the number of seats, from 1 to 16. The default is 2, or with Local,
	// Options.Seats.
	Players int
	// NoRollback is for a game that only replicates entities. It may have 64 players. Its Advance
	// takes a nil game and no inputs, and it never stalls.
	NoRollback bool
	// MinPlayers is how many must be taken for a match to start. The default is all. The
	// rest stay open for players who join late.
	MinPlayers int
	// EntityMemory is the most bytes that one member's entities may take at each other, from 16 MiB to
	// 1 GiB. The default is 100 MiB. Before that is reached, the owner's Spawn or Set fails.
	EntityMemory int
	// Headless is how many peers may join with Options.Seats None, up to 16, beside whoever opens
	// the room. The default is 0, since each may get a vote without taking a seat.
	Headless int
	// Start is what else a match waits for. The default is WhenSeated.
	Start Start
	// LoadTimeout, under WhenReady, is how long a peer may load before it has left. The
	// default is two minutes.
	LoadTimeout time.Duration

	// TickRate is the number of frames a second, from 10 to 240. The default is 60.
	TickRate int
	// Window is how many frames the game may run on guessed inputs, up to 120.
	// The default is 8. None is plain lockstep, which never rolls back.
	Window int
	// InputDelay is how many frames lie between an input and its step, up to 60, or
	// None. By default each peer chooses its own from its round trips and jitter, and
	// changes it rarely. With Local the default is None.
	InputDelay int
	// MinInputDelay and MaxInputDelay bound that choice. The defaults are 0 and 60.
	MinInputDelay, MaxInputDelay int
	// NoRepair leaves a peer that is outvoted in a desync with its own state.
	NoRepair bool
	// SaveConfirmedOnly suits a game whose saves cost more than its steps. It then
	// saves only every eighth frame, and a rollback replays up to eight frames more.
	SaveConfirmedOnly bool

	// Topology is how inputs travel. The default is Auto.
	Topology Topology
	// OnSilence is what the others do when a player's packets, or its game's calls of
	// Advance, stop. The default is Wait with two seats, and Continue with more.
	OnSilence Silence
	// AbsentAfter is the silence after which a player is absent under Continue, and a
	// new host is elected under either. The default is 500 ms.
	AbsentAfter time.Duration
	// Timeout is the silence after which a player has left. The default is 5 s.
	Timeout time.Duration

	// Vet makes each joiner wait until the host's game has answered its Knocked event
	// with Admit or Refuse. A player that comes back to its seat is not asked about.
	Vet bool

	// Public puts the room, and so its code, in the node's list for Rooms. There it has a Title of up
	// to 64 bytes, and up to 8 Tags of 32, without spaces or commas. Without Options.Rendezvous, the
	// room is announced to everyone on the local network.
	Public bool
	Title  string
	Tags   []string
}

// Start is when a match starts.
type Start string

const (
	// WhenSeated starts it as soon as there are enough players.
	WhenSeated Start = "seated"
	// WhenReady waits until they are also all ready. Every game then gets a Loading event,
	// and frame 0 waits until all have called Loaded.
	WhenReady Start = "ready"
)

// Topology is how inputs travel.
type Topology = roster.Topology

const (
	// Mesh sends every player's inputs straight to all others.
	Mesh Topology = roster.Mesh
	// Served sends them to the host, which waits for a late one only until a deadline,
	// and sends out final frames.
	Served Topology = roster.Served
	// Auto is Mesh, except above 8 players, while a guest's uplink cannot carry a mesh, or while
	// half or more of the links between guests have failed to be direct. A host whose own uplink
	// is full hands over to a guest whose uplink has proved faster.
	Auto Topology = roster.Auto
)

// Silence is what to do about a silent player.
type Silence string

const (
	// Wait stalls everyone until it is back, or has left.
	Wait Silence = "wait"
	// Continue plays on without its inputs. It takes its seat again when it is back.
	Continue Silence = "continue"
)

func (r Rules) resolve(player match.Player) (roster.Rules, error) {
	seats := len(player.Players)
	timeout := cmp.Or(r.Timeout, max(5*time.Second, r.AbsentAfter))
	resolved := roster.Rules{
		Rules:      lockstep.Rules{TickRate: cmp.Or(r.TickRate, 60), Window: orNone(r.Window, 8), SaveConfirmedOnly: r.SaveConfirmedOnly},
		NoRollback: r.NoRollback,
		Players:    cmp.Or(r.Players, 2), InputDelay: orNone(r.InputDelay, roster.AutoDelay),
		Topology: cmp.Or(r.Topology, Auto), Vet: r.Vet, Headless: r.Headless, EntityMemory: r.EntityMemory,
		AbsentAfter: cmp.Or(r.AbsentAfter, 500*time.Millisecond), Timeout: timeout,
		Ready: r.Start == WhenReady, LoadTimeout: cmp.Or(r.LoadTimeout, 2*time.Minute), NoRepair: r.NoRepair,
		MinDelay: r.MinInputDelay, MaxDelay: cmp.Or(r.MaxInputDelay, lockstep.MaxInputDelay),
	}
	resolved.Public = r.Public
	resolved.Title = r.Title
	resolved.Tags = strings.Join(r.Tags, " ")
	if err := (signalling.Advert{Title: r.Title, Tags: r.Tags}).Validate(); err != nil {
		return resolved, fmt.Errorf("%w %w", ErrInvalid, err)
	}
	resolved.MinPlayers = cmp.Or(r.MinPlayers, resolved.Players)
	resolved.Wait = r.OnSilence == Wait || r.OnSilence == "" && resolved.Players == 2 && !r.NoRollback
	switch err := resolved.Validate(); {
	case err != nil:
		return resolved, err
	case r.OnSilence != "" && r.OnSilence != Wait && r.OnSilence != Continue:
		return resolved, fmt.Errorf("%w rule on silence %.20q: choose %s or %s", ErrInvalid, r.OnSilence, Wait, Continue)
	case r.Start != "" && r.Start != WhenSeated && r.Start != WhenReady:
		return resolved, fmt.Errorf("%w start %.20q: choose %s or %s", ErrInvalid, r.Start, WhenSeated, WhenReady)
	case player.Spectate:
		return resolved, fmt.Errorf("%w options: only Join can spectate; a host without a seat has Seats None", ErrInvalid)
	case seats > resolved.Players:
		return resolved, fmt.Errorf("%w seats: this peer wants %d in a match of %d players", ErrInvalid, seats, resolved.Players)
	}
	return resolved, nil
}

func orNone(n, byDefault int) int {
	if n == None {
		return 0
	}
	return cmp.Or(n, byDefault)
}

func publicRules(r roster.Rules) Rules {
	public := Rules{
		Players: r.Players, TickRate: r.TickRate, Window: cmp.Or(r.Window, None), InputDelay: cmp.Or(r.InputDelay, None),
		SaveConfirmedOnly: r.SaveConfirmedOnly, Topology: r.Topology, OnSilence: Continue,
		AbsentAfter: r.AbsentAfter, Timeout: r.Timeout, Vet: r.Vet, Headless: r.Headless,
		MinPlayers: r.MinPlayers, Start: WhenSeated, LoadTimeout: r.LoadTimeout, NoRepair: r.NoRepair,
		NoRollback: r.NoRollback, MinInputDelay: r.MinDelay, MaxInputDelay: r.MaxDelay,
		EntityMemory: cmp.Or(r.EntityMemory, replica.DefaultMemory),
	}
	public.Public, public.Title = r.Public, r.Title
	if r.Tags != "" {
		public.Tags = strings.Fields(r.Tags)
	}
	if r.Ready {
		public.Start = WhenReady
	}
	if r.InputDelay == roster.AutoDelay {
		public.InputDelay = 0
	}
	if r.Wait {
		public.OnSilence = Wait
	}
	return public
}
