package directory

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/signalling"
)

const (
	// maxPageBytes keeps a page within one message, however its text has to be escaped.
	maxPageBytes = 12 << 10
)

// advertise keeps what a member says of its room. Only the host's advert is shown.
func (d *registry) advertise(c *Client, advert *signalling.Advert) {
	r := c.room
	c.advert = advert
	if advert == nil || r.listed != nil {
		return
	}
	r.listed = new(c.game)
	if d.public[c.game] == nil {
		d.public[c.game] = map[code.Code]*room{}
	}
	d.public[c.game][r.code] = r
}

func (d *registry) unadvertise(r *room) {
	if r.listed == nil {
		return
	}
	delete(d.public[*r.listed], r.code)
	if len(d.public[*r.listed]) == 0 {
		delete(d.public, *r.listed)
	}
}

func (d *registry) advertOf(now time.Duration, r *room) *signalling.Advert {
	var host *Client
	for _, c := range r.entries {
		if d.alive(now, c) && c.statement.Claim.Host && c.statement.Claim.Lineage == r.holder && (host == nil || c.statement.Claim.Term > host.statement.Claim.Term) {
			host = c
		}
	}
	if host == nil {
		return nil
	}
	return host.advert
}

func (d *registry) page(now time.Duration, game string, q signalling.Query) (p signalling.Page) {
	// It keeps the first few so far, and one more to tell whether the page is the last.
	most := max(0, min(q.Limit, signalling.MaxPage)) + 1
	for number, r := range d.public[game] {
		if number <= q.After || len(p.Rooms) == most && number > p.Rooms[most-1].Code {
			continue
		}
		a := d.advertOf(now, r)
		if a == nil || slices.ContainsFunc(q.Tags, func(tag string) bool { return !slices.Contains(a.Tags, tag) }) {
			continue
		}
		i, _ := slices.BinarySearchFunc(p.Rooms, number, func(l signalling.Listed, c code.Code) int { return cmp.Compare(l.Code, c) })
		p.Rooms = slices.Insert(p.Rooms, i, signalling.Listed{Code: number, Advert: *a})
		p.Rooms = p.Rooms[:min(len(p.Rooms), most)]
	}
	return cut(p, q.Limit)
}

// cut shortens a page to a number of rooms, and to what fits in a message.
func cut(p signalling.Page, limit int) signalling.Page {
	size := 0
	for i, room := range p.Rooms {
		text, _ := json.Marshal(room) // it has no field that could fail
		size += len(text)
		if i >= limit || size > maxPageBytes {
			return signalling.Page{Rooms: p.Rooms[:i], More: true}
		}
	}
	return p
}

// merge joins the nodes' pages, as far as none of them may have more to put in between.
func merge(pages []signalling.Page) (all signalling.Page) {
	end := ^code.Code(0)
	for _, p := range pages {
		all.Rooms = append(all.Rooms, p.Rooms...)
		if p.More && len(p.Rooms) > 0 {
			all.More = true
			end = min(end, p.Rooms[len(p.Rooms)-1].Code)
		}
	}
	slices.SortFunc(all.Rooms, func(a, b signalling.Listed) int { return cmp.Compare(a.Code, b.Code) })
	all.Rooms = slices.CompactFunc(all.Rooms, func(a, b signalling.Listed) bool { return a.Code == b.Code })
	all.Rooms = slices.DeleteFunc(all.Rooms, func(l signalling.Listed) bool { return l.Code > end })
	return all
}
