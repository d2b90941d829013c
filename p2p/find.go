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
	var listed signalling.Page
	err = driver.Visit(ctx, options.network(), options.config(player), func(ask driver.Ask) error {
		reply, err := ask(query)
		listed, _ = reply.(signalling.Page)
		return err
	})
	var page Page
	for _, r := range listed.Rooms {
		page.Rooms = append(page.Rooms, PublicRoom{r.Code.String(), r.Title, r.Tags, r.Players, r.Seats, r.Playing, r.Password})
		if listed.More {
			page.Next = r.Code.String()
		}
	}
	return page, err
}
