package soak

import (
	"cmp"
	"fmt"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// beacon is an entity that counts its owner's calls. Check would show a wrong baseline.
type beacon struct {
	Owner, Check int32
	Count        int32        `replica:"smooth"`
	At           replica.Vec2 `replica:"min=0,max=200,precision=1,position"`
}

var (
	schema     = &replica.Schema{}
	beacons, _ = replica.Register[beacon](schema, "beacon") // if that failed, nothing would play
)

// beaconGame keeps one beacon alight.
type beaconGame struct {
	own   replica.Entity
	count int32
	seen  map[replica.Entity]int32
}

// play moves the beacon in and out of the others' ranges, until the calm.
func (g *beaconGame) play(p *player, calm bool) error {
	w := p.World()
	if g.seen == nil {
		g.seen = map[replica.Entity]int32{}
	}
	for _, c := range w.Changes() {
		if c.Kind == replica.Spawned { // if it is back in range, that may be by a slower way
			delete(g.seen, c.Entity)
		}
	}
	for e, b := range beacons.All(w) {
		if b.Check != b.Count*b.Count%1009 || b.Count < g.seen[e] {
			return fmt.Errorf("entity %x is %+v, after count %d", e, b, g.seen[e])
		}
		g.seen[e] = b.Count
	}
	if p.tick.Status == p2p.Ended {
		return nil
	}

	var err error
	g.count++
	if _, ok := w.Info(g.own); !ok {
		g.own, err = w.Spawn(replica.Spawn{})
	}
	if err != nil {
		return err
	}
	b := beacon{Owner: int32(p.name), Count: g.count, Check: g.count * g.count % 1009}
	if !calm {
		b.At.X = float64(g.count % 200)
	}
	if g.count%200 == 0 {
		err = w.Teleport(g.own)
	}
	return cmp.Or(err, beacons.Set(w, g.own, b))
}

// check demands a beacon for each member of the room, and none of anyone who has gone.
func (g *beaconGame) check(p *player) error {
	stats, seen := p.Stats(), 0
	members := len(stats.Peers) + stats.Spectators
	if !p.options.Spectate {
		members++
	}
	for range beacons.All(p.World()) {
		seen++
	}
	if seen != members {
		return fmt.Errorf("it sees %d beacons in a room of %d", seen, members)
	}
	return nil
}
