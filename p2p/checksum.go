package p2p

import (
	"hash/crc32"
	"log/slog"
)

// CRC32 is for Options.Checksum. It is what games in every other language use by default, so a game in Go
// needs it to share a room with them.
func CRC32(state []byte) uint64 { return uint64(crc32.ChecksumIEEE(state)) }

// betweenSaves is how many frames apart the saved states are under Rules.SaveConfirmedOnly.
const betweenSaves = 8

// adviceOnFirstState is the Text of a Desync in the first state that was compared. It is worded for games in any language.
const adviceOnFirstState = "the first state that was compared already differs, so check that all peers use the same checksum " +
	"(against a game in another language, one in Go needs Options.Checksum set to p2p.CRC32), " +
	"that they save the same bytes, and that loading restores all of them"

// desyncAdviser tells a desync that comes from how a game is set up from one that comes about in play. Checksums
// do not say how they were made, but two kinds disagree at once: in state 0, or just after a peer's state has been loaded.
type desyncAdviser struct {
	logger *slog.Logger // nil for none
	// firstCompared is the latest that the first checksum after the last such load can be of.
	firstCompared int
}

// advise gives a tick's Desync events their Text.
func (a *desyncAdviser) advise(room *Room, events []Event, requests []Request) {
	for i := range events {
		switch e := &events[i]; {
		case e.Type == Finished:
			a.firstCompared = 0
		case e.Type == Desync && (e.Frame == 0 || e.Frame <= a.firstCompared && e.Peer == room.Peer()):
			e.Text = adviceOnFirstState
			if a.logger != nil {
				a.logger.Warn(e.Text, "peer", e.Peer, "frame", e.Frame)
			}
		}
	}
	if len(requests) > 0 && requests[0].State != nil {
		a.firstCompared = requests[0].Frame + 1
		if room.Rules().SaveConfirmedOnly {
			a.firstCompared = requests[0].Frame + betweenSaves
		}
	}
}
