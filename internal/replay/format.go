package replay

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
)

// A file is the magic, the Version in 2 bytes, and records:
//
//	kind    1 byte
//	length  4 bytes, of the body
//	check   4 bytes
//	body
//	check   4 bytes
//
// Numbers are big-endian. A check is the CRC-32C of all the file before it, less the other
// checks. The first tells a damaged length from a file that was cut short.
const (
	magic = "TANDEM-REPLAY\n"
	// Version is that of the format that is written, and the newest that can be read.
	Version = 2

	headSize, checkSize = 5, 4
)

// The kinds of record, and their bodies.
const (
	kindHeader = 'H' // a Header in JSON, and a line feed
	kindStart  = 'S' // a Start in JSON, a line feed, and the state
	kindSteps  = 'F' // the first one's frame as a uvarint, and steps; see appendStep
	kindScene  = 'W' // a Scene's Match, Frame and Whole as uvarints, and its Data
	kindFinish = 'D' // the frame that the match was finished with, as a uvarint
	kindEnd    = 'E' // nothing
)

const (
	maxState  = 64 << 20 // the largest state that can be sent to a peer
	maxJSON   = 64 << 10
	maxBody   = maxJSON + maxState
	maxFrame  = 1 << 30
	maxStarts = 1 << 16
	maxSeats  = 64 // of a match without rollback
	// maxChanges lets every seat be left, taken and go absent in one step.
	maxChanges = 3 * maxSeats
)

// ErrBad is the cause of every refusal of a file.
var ErrBad = errors.New("bad replay")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Header is what holds for the whole file.
type Header struct {
	Game     string      `json:"game"`
	Recorded time.Time   `json:"recorded"`
	Peer     int         `json:"peer"` // the peer that recorded it
	Rules    StoredRules `json:"rules"`
	Schema   []Component `json:"schema,omitempty"`
}

// Component is a replica.Spec, whose fields this package does not look into.
type Component struct {
	Name   string          `json:"name"`
	Fields json.RawMessage `json:"fields"`
}

// StoredRules are a room's rules as a file stores them. They are kept apart from roster.Rules on
// purpose: that type changes with the code, and old files must stay readable.
type StoredRules struct {
	Players           int             `json:"players"`
	MinPlayers        int             `json:"min_players"`
	TickRate          int             `json:"tick_rate"`
	Window            int             `json:"window"`
	SaveConfirmedOnly bool            `json:"save_confirmed_only"`
	Ready             bool            `json:"ready"`
	LoadTimeout       time.Duration   `json:"load_timeout_ns"`
	InputDelay        int             `json:"input_delay"`
	MinDelay          int             `json:"min_input_delay"`
	MaxDelay          int             `json:"max_input_delay"`
	NoRepair          bool            `json:"no_repair"`
	Topology          roster.Topology `json:"topology"`
	Wait              bool            `json:"wait"`
	AbsentAfter       time.Duration   `json:"absent_after_ns"`
	Timeout           time.Duration   `json:"timeout_ns"`
	Vet               bool            `json:"vet"`
	Headless          int             `json:"headless,omitzero"`
	NoRollback        bool            `json:"no_rollback,omitzero"`
}

// StoreRules converts a room's rules.
func StoreRules(r roster.Rules) StoredRules {
	return StoredRules{
		r.Players, r.MinPlayers, r.TickRate, r.Window, r.SaveConfirmedOnly, r.Ready, r.LoadTimeout,
		r.InputDelay, r.MinDelay, r.MaxDelay, r.NoRepair, r.Topology, r.Wait, r.AbsentAfter, r.Timeout, r.Vet, r.Headless, r.NoRollback,
	}
}

// Room converts them back.
func (r StoredRules) Room() roster.Rules {
	return roster.Rules{
		Rules:   lockstep.Rules{TickRate: r.TickRate, Window: r.Window, SaveConfirmedOnly: r.SaveConfirmedOnly},
		Players: r.Players, MinPlayers: r.MinPlayers, Ready: r.Ready, LoadTimeout: r.LoadTimeout,
		InputDelay: r.InputDelay, MinDelay: r.MinDelay, MaxDelay: r.MaxDelay, NoRepair: r.NoRepair,
		Topology: r.Topology, Wait: r.Wait, AbsentAfter: r.AbsentAfter, Timeout: r.Timeout, Vet: r.Vet, Headless: r.Headless,
		NoRollback: r.NoRollback,
	}
}

// Start is a state that the steps after it go on from: the first that the peer had of a
// match, or one that it was given after an absence or a desync.
type Start struct {
	Match    int      `json:"match"`
	Seed     uint64   `json:"seed,string"`
	Settings []byte   `json:"settings"`
	Frame    int      `json:"frame"`
	Players  []Player `json:"players"`
	// WrongFrom, after a desync, is the first state that the peer had got wrong.
	WrongFrom *int   `json:"wrong_from,omitempty"`
	State     []byte `json:"-"`
}

// Player is the holder of a seat.
type Player struct {
	Seat   int    `json:"seat"`
	Peer   int    `json:"peer"`
	Name   string `json:"name"`
	Data   []byte `json:"data,omitempty"`
	Absent bool   `json:"absent,omitempty"`
}

func (p Player) valid(seats int) bool {
	return p.Seat >= 0 && p.Seat < seats && p.Peer >= 0 && len(p.Name) <= roster.MaxName && len(p.Data) <= roster.MaxData
}
