package guides

import (
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// say sends a line of chat to everyone else. It arrives once, and after the lines before it.
func say(room *p2p.Room, line string) error {
	return room.World().Send(replica.ToOthers(), replica.Message{Data: []byte(line)})
}

// hear follows each call of Advance.
func hear(room *p2p.Room, show func(peer int, line string)) {
	for _, message := range room.World().Messages() {
		show(message.From, string(message.Data))
	}
}
