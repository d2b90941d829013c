package p2p

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/p2p/internal/online"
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
func Rooms(ctx context.Context, options Options, q Query) (Page, error) {
	player, err := options.onlinePlayer()
	if err != nil {
		return Page{}, err
	}
	query := rendezvous.Query{Tags: q.Tags, Limit: cmp.Or(q.Limit, rendezvous.MaxPage)}
	if err := signalling.ValidateTags(q.Tags); err != nil {
		return Page{}, fmt.Errorf("%w %w", ErrInvalid, err)
	}
	if query.Limit < 1 || query.Limit > rendezvous.MaxPage {
		return Page{}, fmt.Errorf("%w limit %d: choose from 1 to %d", ErrInvalid, q.Limit, rendezvous.MaxPage)
	}
	if q.After != "" {
		if query.After, err = code.Parse(q.After); err != nil {
			return Page{}, fmt.Errorf("%w page %.40q: give the Next of the page before", ErrInvalid, q.After)
		}
	}
	listed, err := options.online().List(ctx, player, query)
	var page Page
	for _, r := range listed.Rooms {
		page.Rooms = append(page.Rooms, PublicRoom{r.Code.String(), r.Title, r.Tags, r.Players, r.Seats, r.Playing, r.Password})
		if listed.More {
			page.Next = r.Code.String()
		}
	}
	return page, err
}

// Offer is a group of strangers that QuickMatch has found.
type Offer struct {
	_ [0]func() // rules out == and unkeyed literals, so that any field can be added

	// RTT is about the longest round trip to expect to any of them.
	RTT time.Duration
}

// QuickMatch finds Rules.Players peers of one seat each who have asked for the same game, number and
// Rules.Tags, and enters a new room with them. It prefers those who are near, and looks further as it
// waits. One of them becomes the host, so all should give the same rules. Cancel the context to give up.
//
// Unless accept is nil, it is called on another goroutine for each group, and has 15 s to answer; its
// context ends if the group breaks up. After a no, ours or another's, the search goes on without the
// one who said it.
func QuickMatch(ctx context.Context, options Options, rules Rules, accept func(context.Context, Offer) bool) (*Room, error) {
	player, resolved, err := options.hosting(rules)
	if err != nil {
		return nil, err
	}
	if len(player.Players) != 1 || resolved.Players < 2 || options.Password != "" {
		return nil, fmt.Errorf("%w options: a quick match is for two or more peers with one seat each, and has no password", ErrInvalid)
	}
	resolved.Matched = true
	var hosted *Room
	discard := func() (err error) {
		if hosted != nil {
			err, hosted = hosted.Close(), nil
		}
		return err
	}
	found, err := options.online().Seek(ctx, player, online.Search{
		Seek: rendezvous.Seek{Players: resolved.Players, Tags: strings.Fields(resolved.Tags)},
		Accept: func(ctx context.Context, distance time.Duration) bool {
			return accept == nil || accept(ctx, Offer{RTT: distance})
		},
		Host: func(ctx context.Context) (_ code.Code, err error) {
			if err = discard(); err == nil {
				hosted, err = options.newRoom(options.network(ctx).Host(ctx, player, resolved))
			}
			if err != nil {
				return 0, err
			}
			return code.Parse(hosted.Code())
		},
	})
	if err == nil && hosted != nil && hosted.Code() == found.String() {
		return hosted, nil
	}
	if err = errors.Join(err, discard()); err != nil {
		return nil, err
	}
	return Join(ctx, options, found.String())
}
