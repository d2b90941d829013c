package rendezvous

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/signalling"
)

// The limits of an advert and a list.
const (
	MaxPage     = 50
	maxGameName = 128
	// maxPageBytes keeps a page within one message, however its text has to be escaped.
	maxPageBytes = 12 << 10
)

// Query asks for a page of the public rooms of the peer's game that have all these tags.
type Query struct {
	Tags  []string  `json:"tags,omitzero"`
	After code.Code `json:"after,omitzero"` // the last of the page before
	Limit int       `json:"limit"`          // 1 to MaxPage
}

// Listed is a public room.
type Listed struct {
	Code code.Code `json:"code"`
	signalling.Advert
}

// Page has rooms in the order of their codes, which holds while others open and close.
type Page struct {
	Rooms []Listed `json:"rooms"`
	More  bool     `json:"more,omitzero"`
}

// advertise keeps what a member says of its room. Only the host's word is shown.
func (d *directory) advertise(v *visitor, advert *signalling.Advert) {
	r := v.room
	if v.advert = advert; advert == nil || r.listed != nil {
		return
	}
	if r.listed = new(v.game); d.public[v.game] == nil {
		d.public[v.game] = map[code.Code]*room{}
	}
	d.public[v.game][r.code] = r
}

func (d *directory) unadvertise(r *room) {
	if r.listed == nil {
		return
	}
	if delete(d.public[*r.listed], r.code); len(d.public[*r.listed]) == 0 {
		delete(d.public, *r.listed)
	}
}

func (d *directory) advertOf(now time.Duration, r *room) *signalling.Advert {
	var host *visitor
	for _, v := range r.entries {
		if d.alive(now, v) && v.statement.Claim.Host && v.statement.Claim.Lineage == r.holder && (host == nil || v.statement.Claim.Term > host.statement.Claim.Term) {
			host = v
		}
	}
	if host == nil {
		return nil
	}
	return host.advert
}

func (d *directory) page(now time.Duration, game string, q Query) (p Page) {
	// It keeps the first few so far, and one more to tell whether the page is the last.
	most := max(0, min(q.Limit, MaxPage)) + 1
	for number, r := range d.public[game] {
		if number <= q.After || len(p.Rooms) == most && number > p.Rooms[most-1].Code {
			continue
		}
		a := d.advertOf(now, r)
		if a == nil || slices.ContainsFunc(q.Tags, func(tag string) bool { return !slices.Contains(a.Tags, tag) }) {
			continue
		}
		i, _ := slices.BinarySearchFunc(p.Rooms, number, func(l Listed, c code.Code) int { return cmp.Compare(l.Code, c) })
		p.Rooms = slices.Insert(p.Rooms, i, Listed{number, *a})
		p.Rooms = p.Rooms[:min(len(p.Rooms), most)]
	}
	return p.cut(q.Limit)
}

func (p Page) cut(limit int) Page {
	size := 0
	for i, room := range p.Rooms {
		text, _ := json.Marshal(room) // it has no field that could fail
		if size += len(text); i >= limit || size > maxPageBytes {
			return Page{p.Rooms[:i], true}
		}
	}
	return p
}

func (n *Node) list(ctx context.Context, v *visitor, q Query) (message, error) {
	if q.Limit < 1 || q.Limit > MaxPage || signalling.ValidateTags(q.Tags) != nil {
		return nil, ErrBadMessage
	}
	n.mu.Lock()
	if !n.lists.take(v.source) {
		n.mu.Unlock()
		return nil, ErrTooOften
	}
	pages := []Page{n.directory.page(n.now(), v.game, q)}
	n.mu.Unlock()
	n.ask(ctx, question{List: &q, Game: v.game}, func(_ Address, r response) bool {
		pages = append(pages, r.Page)
		return true
	})
	return merge(pages).cut(q.Limit), nil
}

// merge joins the nodes' pages, as far as none of them may have more to put in between.
func merge(pages []Page) (all Page) {
	end := ^code.Code(0)
	for _, p := range pages {
		if all.Rooms = append(all.Rooms, p.Rooms...); p.More && len(p.Rooms) > 0 {
			all.More, end = true, min(end, p.Rooms[len(p.Rooms)-1].Code)
		}
	}
	slices.SortFunc(all.Rooms, func(a, b Listed) int { return cmp.Compare(a.Code, b.Code) })
	all.Rooms = slices.CompactFunc(all.Rooms, func(a, b Listed) bool { return a.Code == b.Code })
	all.Rooms = slices.DeleteFunc(all.Rooms, func(l Listed) bool { return l.Code > end })
	return all
}
