package guides

import (
	"fmt"
	"time"

	"github.com/tandem/tandem/p2p"
)

// linkNotice returns a line for the screen that says whose connection is the trouble, or "" if all is well.
func linkNotice(room *p2p.Room) string {
	stats := room.Stats()
	if stats.Queue > 100*time.Millisecond {
		return "Your connection is full. Is something uploading?"
	}
	for _, peer := range stats.Peers {
		if peer.Loss > 0.1 {
			return fmt.Sprintf("Packets from peer %d are being lost.", peer.Peer)
		}
	}
	return ""
}
