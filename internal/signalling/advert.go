package signalling

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tandem/tandem/internal/code"
)

// The limits of an advert and a list.
const (
	MaxTitle = 64
	MaxTags  = 8
	MaxTag   = 32
	MaxPage  = 50
)

// Advert is what a public room's host says of it.
type Advert struct {
	Title    string   `json:"title,omitzero"`
	Tags     []string `json:"tags,omitzero"`
	Players  int      `json:"players"`
	Seats    int      `json:"seats"`
	Playing  bool     `json:"playing,omitzero"`
	Password bool     `json:"password,omitzero"`
}

// Validate says what is wrong with an advert.
func (a Advert) Validate() error {
	if len(a.Title) > MaxTitle || !printable(a.Title) {
		return fmt.Errorf("title %.80q: use at most %d bytes of printable UTF-8", a.Title, MaxTitle)
	}
	if a.Players < 0 || a.Players > a.Seats || a.Seats > 1<<10 {
		return errors.New("number of players")
	}
	return ValidateTags(a.Tags)
}

// ValidateTags says what is wrong with a room's tags, or with those of a search.
func ValidateTags(tags []string) error {
	if len(tags) > MaxTags {
		return fmt.Errorf("tags: there are %d, and the limit is %d", len(tags), MaxTags)
	}
	for _, tag := range tags {
		if tag == "" || len(tag) > MaxTag || !printable(tag) || strings.ContainsAny(tag, ", ") {
			return fmt.Errorf("tag %.40q: use 1 to %d bytes of printable UTF-8, with no space or comma", tag, MaxTag)
		}
	}
	return nil
}

func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}

// Query asks for a page of the public rooms of the peer's game that have all these tags.
type Query struct {
	Tags  []string  `json:"tags,omitzero"`
	After code.Code `json:"after,omitzero"` // the last of the page before
	Limit int       `json:"limit"`          // 1 to MaxPage
}

// Listed is a public room.
type Listed struct {
	Code code.Code `json:"code"`
	Advert
}

// Page has rooms in the order of their codes, which holds while others open and close.
type Page struct {
	Rooms []Listed `json:"rooms"`
	More  bool     `json:"more,omitzero"`
}
