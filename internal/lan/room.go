package lan

import (
	"fmt"
	"net/netip"
	"strconv"

	"github.com/pion/mdns/v2"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/signalling"
)

const (
	service = "_tandem._udp"
	// textVersion changes only if a key changes its meaning. A reader passes over keys that it does not know.
	textVersion = "1"
)

// Room is what is announced.
type Room struct {
	signalling.Listed
	Game string
	Node netip.AddrPort
}

// text returns the room's TXT record. Each tag has a key of its own, since together they are too long for one.
func (r Room) text() []mdns.TXTEntry {
	text := []mdns.TXTEntry{
		mdns.NewTXTString("txtvers", textVersion), mdns.NewTXTString("game", r.Game), mdns.NewTXTString("code", r.Code.String()),
		mdns.NewTXTString("title", r.Title), mdns.NewTXTString("players", strconv.Itoa(r.Players)), mdns.NewTXTString("seats", strconv.Itoa(r.Seats)),
	}
	for i, tag := range r.Tags {
		text = append(text, mdns.NewTXTString(tagKey(i), tag))
	}
	if r.Playing {
		text = append(text, mdns.NewTXTFlag("playing"))
	}
	if r.Password {
		text = append(text, mdns.NewTXTFlag("password"))
	}
	return text
}

func tagKey(i int) string { return fmt.Sprint("tag", i) }

// parse reads a TXT record, and reports whether a node would have listed such a room.
func parse(text []mdns.TXTEntry) (r Room, ok bool) {
	values := map[string]string{}
	for _, entry := range text {
		values[entry.Key] = string(entry.Value)
	}
	r.Game, r.Title = values["game"], values["title"]
	_, r.Playing = values["playing"]
	_, r.Password = values["password"]
	for i := range signalling.MaxTags {
		if tag, has := values[tagKey(i)]; has {
			r.Tags = append(r.Tags, tag)
		}
	}
	var codeErr, playersErr, seatsErr error
	r.Code, codeErr = code.Parse(values["code"])
	r.Players, playersErr = strconv.Atoi(values["players"])
	r.Seats, seatsErr = strconv.Atoi(values["seats"])
	return r, values["txtvers"] == textVersion && codeErr == nil && playersErr == nil && seatsErr == nil && r.Validate() == nil
}
