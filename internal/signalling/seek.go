package signalling

import (
	"time"

	"github.com/tandem/tandem/internal/code"
)

// SeekEvery is how often a seeker should ask.
const SeekEvery = 200 * time.Millisecond

// Seek puts a peer in a queue for a quick match, keeps it there, and answers the group that it is offered.
type Seek struct {
	Players int      `json:"players"`
	Tags    []string `json:"tags,omitzero"` // must be the same for all
	// Trips are its round trips to the nodes that it knows, in milliseconds, by their HOST:PORT.
	Trips map[string]int `json:"trips,omitzero"`
	// Trip is the one to the node that it asks, which others may know by another name. It is 0 if unknown.
	Trip int `json:"trip,omitzero"`
	// Accept and Decline answer the offer of that number. Code is the room that the group's host has opened.
	Accept  uint64    `json:"accept,omitzero"`
	Decline uint64    `json:"decline,omitzero"`
	Code    code.Code `json:"code,omitzero"`
}

// Seeking is the node's answer to a Seek.
type Seeking struct {
	// Offer numbers the group that the seeker is in, if any. Distance is the longest round trip to
	// expect between it and another of them, in milliseconds.
	Offer    uint64 `json:"offer,omitzero"`
	Distance int    `json:"distance,omitzero"`
	// Once all have accepted, one is told to Host, and then all get the Code.
	Host bool      `json:"host,omitzero"`
	Code code.Code `json:"code,omitzero"`
}
