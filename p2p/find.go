package p2p

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/p2p/internal/driver"
)

// Query says which public rooms to list.
type Query struct {
	// Tags are those that a room must all have.
	Tags []string
	// After is the Next of the page before, or empty for the first.
	After string
	// Limit is the most rooms on the page, up to the default of 50.
	Limit int
}

// Page is some of a game's public rooms.
type Page struct {
	Rooms []PublicRoom
	// Next is the After of the next page, or empty if this is the last.
	Next string
}

// PublicRoom is what a room's host says of it. Its Title and Tags are a stranger's text.
type PublicRoom struct {
	// Code is what to give Join. For a room on the LAN it is an invitation.
	Code  string
	Title string
	Tags  []string
	// Players have taken so many of its Seats.
	Players, Seats int
	// Playing says that its match has begun, and Password that it asks for one.
	Playing, Password bool
}

// Rooms lists the rooms of Options.Game that were opened with Rules.Public, on every node of the
// cluster. Pages neither repeat a room nor skip one that stays open.
//
// Without Options.Rendezvous it asks the local network, by mDNS, for the rooms that were opened without one.
// That takes a second.
func Rooms(ctx context.Context, options Options, q Query) (Page, error) {
	player, err := options.onlinePlayer()
	if err != nil {
		return Page{}, err
	}
	query := signalling.Query{Tags: q.Tags, Limit: cmp.Or(q.Limit, signalling.MaxPage)}
	if err := signalling.ValidateTags(q.Tags); err != nil {
		return Page{}, fmt.Errorf("%w %w", ErrInvalid, err)
	}
	if query.Limit < 1 || query.Limit > signalling.MaxPage {
		return Page{}, fmt.Errorf("%w limit %d: choose from 1 to %d", ErrInvalid, q.Limit, signalling.MaxPage)
	}
	if q.After != "" {
		query.After, err = code.Parse(q.After)
		if err != nil {
			return Page{}, fmt.Errorf("%w page %.40q: give the Next of the page before", ErrInvalid, q.After)
		}
	}
	if _, hasLAN := options.network().(usualNetwork); options.Rendezvous == "" && hasLAN {
		return roomsOnLAN(ctx, options.config(player), query)
	}
	return roomsAtNode(ctx, options.network(), options.config(player), query)
}

func roomsAtNode(ctx context.Context, n driver.Network, c driver.Config, query signalling.Query) (Page, error) {
	var listed signalling.Page
	err := driver.Visit(ctx, n, c, func(ask driver.Ask) error {
		reply, err := ask(query)
		listed, _ = reply.(signalling.Page)
		return err
	})
	var page Page
	for _, r := range listed.Rooms {
		page.add(r, "", listed.More)
	}
	return page, err
}

func (p *Page) add(r signalling.Listed, node string, more bool) {
	invitation := code.Invitation{Code: r.Code, Node: node}
	p.Rooms = append(p.Rooms, PublicRoom{invitation.String(), r.Title, r.Tags, r.Players, r.Seats, r.Playing, r.Password})
	if more {
		p.Next = r.Code.String()
	}
}
