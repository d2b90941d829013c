package p2p

import (
	"slices"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match"
	"github.com/tandem/tandem/p2p/internal/match/mail"
	"github.com/tandem/tandem/sync/replica"
)

// worldDrivers are the room's side of a world and of its broker. The game never gets them.
type worldDrivers struct {
	world  *replica.Driver
	owners *handoff.Driver
}

func newWorldDrivers(config replica.Config) worldDrivers {
	world, _ := replica.NewDriver(config) // the options and the rules have been checked
	return worldDrivers{world, handoff.NewDriver(world)}
}

// worldLink joins a world to the match, which carries its packets and tells it who is in the room.
type worldLink struct {
	driver driver.Driver
	box    *mail.Box // nil in a replay
	config replica.Config
	worldDrivers
	delayed *delayedWorld // of a spectator with a delay

	peers  []replica.Peer
	crowd  []replica.Peer // scratch
	roster *roster.Roster // as of the last batch
	batch  *mail.Batch    // nil once it is delivered
	now    time.Duration  // when that was collected
	ticked time.Duration  // when the world last ticked
	// The world's time must not fall, so a packet counts as having come after its last flush.
	flushed time.Duration
	sent    int // the tick of that flush
}

// newWorldLink needs the driver's lock. It fills in the config's Self and Send.
func newWorldLink(now time.Duration, d driver.Driver, m *match.Match, config replica.Config) *worldLink {
	l := &worldLink{driver: d, config: config, now: now, ticked: now}
	l.config.Self, l.config.Send = replica.Viewer, l.send
	if m != nil {
		l.box = m.Mailbox()
		l.collect(now)
		l.config.Self = l.batch.Self
	}
	config = l.config
	config.Blame, config.Room = l.blame, l.room
	config.Multicast, config.MulticastRoom = l.multicast, l.multicastRoom
	l.worldDrivers = newWorldDrivers(config)
	return l
}

func (l *worldLink) flush(now time.Duration) {
	if l.sent != l.world.Tick() {
		l.sent, l.flushed = l.world.Tick(), now
		l.world.Flush(now)
	}
}

func (l *worldLink) send(number int, packet []byte) {
	l.driver.Lock()
	defer l.driver.Unlock()
	l.box.Send(l.driver.Now(), l.peer(number), packet)
}

func (l *worldLink) multicast(numbers []int, packet []byte) {
	l.crowd = l.crowd[:0]
	for _, number := range numbers {
		l.crowd = append(l.crowd, l.peer(number))
	}
	l.driver.Lock()
	defer l.driver.Unlock()
	l.box.Multicast(l.driver.Now(), l.crowd, packet)
}

func (l *worldLink) multicastRoom() int {
	l.driver.Lock()
	defer l.driver.Unlock()
	return l.box.MulticastRoom(l.driver.Now())
}

func (l *worldLink) room(number int) int {
	l.driver.Lock()
	defer l.driver.Unlock()
	return l.box.SendRoom(l.driver.Now(), l.peer(number))
}

func (l *worldLink) peer(number int) replica.Peer {
	return l.peers[slices.IndexFunc(l.peers, func(p replica.Peer) bool { return p.Number == number })]
}

func (l *worldLink) blame(peer replica.Peer, what string) {
	l.driver.Lock()
	defer l.driver.Unlock()
	l.box.Blame(l.driver.Now(), peer, what)
}

// collect, under the driver's lock, takes what the match has for the world.
func (l *worldLink) collect(now time.Duration) {
	l.now = now
	l.batch = l.box.Take()
	l.roster = l.batch.Roster
}

// deliver gives the world what collect has taken.
func (l *worldLink) deliver() {
	batch := l.batch
	if batch == nil {
		return
	}
	l.batch = nil
	peers := l.peers
	if batch.Peers != nil {
		peers = batch.Peers
	}
	for _, p := range peers {
		if !slices.Contains(l.peers, p) {
			l.dropPeer(batch, p.Number) // which has restarted
			l.change(func(d worldDrivers) { d.world.AddPeer(p) })
		}
	}
	for _, p := range batch.Packets {
		if slices.Contains(peers, p.From) && !l.delayed.full() {
			l.world.Receive(max(p.At, l.flushed), p.From.Number, batch.Data(p))
		}
	}
	if batch.Peers == nil {
		return
	}
	host, view := batch.Host, batch.View
	l.change(func(d worldDrivers) { d.world.SetHost(host) })
	for _, p := range l.peers {
		if !slices.ContainsFunc(peers, func(q replica.Peer) bool { return q.Number == p.Number }) {
			l.dropPeer(batch, p.Number)
		}
	}
	l.peers = peers
	for i, p := range peers {
		l.world.SetDelivery(p.Number, batch.Deliveries[i])
	}
	l.change(func(d worldDrivers) { d.owners.SetView(view) })
}

// dropPeer takes the last packets of the peer that has had a number, if one has, and removes it.
func (l *worldLink) dropPeer(batch *mail.Batch, number int) {
	i := slices.IndexFunc(l.peers, func(p replica.Peer) bool { return p.Number == number })
	if i < 0 {
		return
	}
	for _, packet := range batch.Packets {
		if packet.From == l.peers[i] {
			l.world.Receive(l.now, number, batch.Data(packet))
		}
	}
	l.change(func(d worldDrivers) { d.world.RemovePeer(number) })
}

// change tells the world who is in the room. A delayed world is told once its delay has passed.
func (l *worldLink) change(f func(worldDrivers)) {
	f(l.worldDrivers)
	if l.delayed != nil {
		l.delayed.add(l.now, 0, func(time.Duration) { f(l.delayed.worldDrivers) })
	}
}

// keepTime moves the world on by the clock, with so many of the ticks for the game to simulate.
func (l *worldLink) keepTime(now time.Duration, played int) {
	period := time.Second / time.Duration(l.config.TickRate)
	ticks := max(played, int((now-l.ticked+period/4)/period))
	l.ticked = min(l.ticked+time.Duration(ticks)*period, now+period)
	l.world.Skip(ticks - played)
	l.world.Begin(now, played)
}

// drain takes a turn for a world whose game has left, and returns what it has yet to deliver to those who have not quit.
func (l *worldLink) drain(now time.Duration, quit []int) replica.Backlog {
	l.world.Leave()
	l.flush(now)
	l.deliver()
	l.keepTime(now, 0)
	l.flush(now)
	return l.world.Backlog(quit...)
}

// detach moves the world out of the game's reach, and leaves an empty one there.
func (l *worldLink) detach() {
	l.world.Leave() // which calls the game's hooks for the last time
	l.owners.Detach()
	if l.delayed != nil {
		l.delayed.owners.Detach()
	}
}
