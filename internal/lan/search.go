package lan

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/pion/mdns/v2"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/signalling"
)

const (
	// Wi-Fi does not repeat a multicast frame that is lost, so a search asks three times.
	searchTime = time.Second
	askEvery   = 350 * time.Millisecond
)

// Search asks for a game's rooms, and after a second returns a page of them, and whether more follow. It asks
// on the network where this machine has the address from, or on all if that is zero or unspecified.
func Search(ctx context.Context, from netip.Addr, game string, q signalling.Query) (rooms []Room, more bool, err error) {
	on := networks()
	if from.IsValid() && !from.IsUnspecified() {
		on = slices.DeleteFunc(on, func(n network) bool { return n.own.Addr() != from })
	}
	if len(on) == 0 {
		return nil, false, ctx.Err()
	}
	conn, err := open(on, mdns.WithQueryInterval(askEvery))
	if err != nil {
		return nil, false, err
	}
	search, end := context.WithTimeout(ctx, searchTime)
	defer end()
	found := findings{on: on, game: game, query: q, rooms: map[code.Code]Room{}}
	conn.OnServiceDiscovered(found.add) // the library makes one call at a time, and none after Close
	err = conn.Browse(search, service)
	if err == nil {
		<-search.Done()
	}
	err = errors.Join(err, conn.Close())
	if err != nil || ctx.Err() != nil {
		return nil, false, errors.Join(ctx.Err(), err)
	}
	rooms, more = found.page()
	return rooms, more, nil
}

// findings are the rooms that belong on a page, and one more. What the library remembers of the rest ends
// with the search.
type findings struct {
	on    []network
	game  string
	query signalling.Query
	rooms map[code.Code]Room
}

// add takes any service that has been heard of. A node off our networks is refused, or a stranger could
// send a player who joins to any address at all.
func (f *findings) add(e mdns.ServiceEvent) {
	room, ok := parse(e.Instance.Text)
	room.Node = netip.AddrPortFrom(e.Addr, e.Instance.Port)
	near := slices.ContainsFunc(f.on, func(n network) bool { return n.holds(e.Addr) })
	lacksTag := slices.ContainsFunc(f.query.Tags, func(tag string) bool { return !slices.Contains(room.Tags, tag) })
	if !ok || !strings.EqualFold(e.Instance.Service, service) || !near || room.Node.Port() == 0 ||
		room.Game != f.game || lacksTag || room.Code <= f.query.After {
		return
	}
	f.rooms[room.Code] = room
	if len(f.rooms) > f.query.Limit+1 {
		delete(f.rooms, slices.Max(slices.Collect(maps.Keys(f.rooms))))
	}
}

func (f *findings) page() (rooms []Room, more bool) {
	for _, c := range slices.Sorted(maps.Keys(f.rooms)) {
		rooms = append(rooms, f.rooms[c])
	}
	return rooms[:min(len(rooms), f.query.Limit)], len(rooms) > f.query.Limit
}
