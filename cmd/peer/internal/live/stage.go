package live

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"sync"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/player"
	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/p2p"
)

// minSeats leaves room to add players, and is the most that Auto keeps in a mesh.
const minSeats = 8

var names = [...]string{
	"Ada", "Bo", "Cy", "Dee", "Eli", "Fay", "Gus", "Hal", "Ivy", "Jo", "Kit", "Lou", "Max", "Nia", "Oz", "Pam",
}

// StageConfig is how a Stage begins.
type StageConfig struct {
	Players  int
	Link     p2p.Conditions // of what each player sends
	Topology p2p.Topology
	Logger   *slog.Logger // required
}

// Stage is a whole match in one process. It is a view.Source.
type Stage struct {
	rules  p2p.Rules
	logger *slog.Logger
	node   *rendezvous.Node // apart from the players, so that the code outlives any host
	notes  player.Notes
	limits view.Network    // the ends of the sliders
	life   context.Context // ends, under mu, at Close
	stop   context.CancelFunc
	tasks  sync.WaitGroup

	mu      sync.Mutex // taken before a room's lock, and never by a game's loop
	network network
	actors  []*actor // by peer number
	joining int
	entered int // players so far, living or not
}

// actor is a Player on a Stage.
type actor struct {
	*player.Player
	room *p2p.Room
	peer int
	name string
	plug *plug
	stop context.CancelFunc
}

// OpenStage returns once the room exists. The other players join in the background.
func OpenStage(ctx context.Context, c StageConfig) (*Stage, error) {
	if err := emulate.Conditions(c.Link).Validate(); err != nil {
		return nil, fmt.Errorf("%w emulation: %w", p2p.ErrInvalid, err)
	}
	node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: "127.0.0.1:0", Logger: c.Logger})
	if err != nil {
		return nil, err
	}
	s := &Stage{
		rules: player.Rules(max(c.Players, minSeats)), logger: c.Logger, node: node,
		network: network{node: node.Addr(), conditions: c.Link}, entered: 1, joining: 1,
	}
	s.limits = view.Network{MaxRTTMS: max(view.UsualMaxRTTMS, rttMS(c.Link)), MaxLoss: max(view.UsualMaxLoss, c.Link.Loss)}
	s.rules.Topology = c.Topology
	s.life, s.stop = context.WithCancel(ctx)
	if err := s.enter(names[0], ""); err != nil {
		s.Close()
		return nil, fmt.Errorf("opening the room: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for range c.Players - 1 {
		_ = s.add() // there are seats enough
	}
	return s, nil
}

// enter joins the room, or opens it if there is no code, and starts the player's loop.
// The caller has counted it as joining.
func (s *Stage) enter(name, code string) (err error) {
	p := new(plug)
	network := p2p.Tapped(func(local netip.AddrPort, shape p2p.Shaper) {
		s.mu.Lock()
		defer s.mu.Unlock()
		p.shape, p.address = shape, local
		s.network.plugIn(p)
	})
	options := p2p.Options{
		Game: arena.Name, Rendezvous: s.node.Addr().String(), Listen: "127.0.0.1:0", NoProbing: true,
		Players: []p2p.Player{{Name: name}}, Network: network, Logger: s.logger.With("player", name),
	}
	var room *p2p.Room
	if code == "" {
		room, err = p2p.Host(s.life, options, s.rules)
	} else {
		room, err = p2p.Join(s.life, options, code)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.joining--
	if err != nil {
		s.network.unplug(p)
		return err
	}
	a := &actor{Player: player.NewBot(room, &s.notes), room: room, peer: room.Peer(), name: name, plug: p}
	// After a split, a number that is taken belongs to a player in the other match.
	if other := s.actor(a.peer); other != nil {
		s.remove(other)
	}
	s.actors = append(s.actors, a)
	slices.SortFunc(s.actors, func(a, b *actor) int { return a.peer - b.peer })
	ctx, stop := context.WithCancel(s.life)
	a.stop = stop
	s.tasks.Go(func() {
		if err := a.Run(ctx); ctx.Err() == nil {
			s.notes.Say(fmt.Sprintf("%s is out: %v", name, err))
		}
		s.mu.Lock()
		s.remove(a)
		s.mu.Unlock()
		_ = room.Close() // it records nothing
	})
	return nil
}

// actor, under the lock, returns nil for a peer that is not running.
func (s *Stage) actor(peer int) *actor {
	if i := slices.IndexFunc(s.actors, func(a *actor) bool { return a.peer == peer }); i >= 0 {
		return s.actors[i]
	}
	return nil
}

// remove, under the lock, ends a player as a power cut would.
func (s *Stage) remove(a *actor) {
	s.actors = slices.DeleteFunc(s.actors, func(other *actor) bool { return other == a })
	s.network.unplug(a.plug)
	a.stop()
}

// Close ends every player, and the node.
func (s *Stage) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.tasks.Wait()
	_ = s.node.Close()
}
