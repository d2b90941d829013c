package referee

import (
	"encoding/binary"

	"github.com/tandem/tandem/lockstep"
)

// A command of this game names its sender and has a serial, in 4 bytes each. Any more bytes are filling.
const commandHeader = 8

// commands follows what a game sends, and the confirmed commands of all.
type commands struct {
	sender uint32                    // 0 until it sends one
	sent   [lockstep.MaxSeats]uint32 // the last serials
	seen   map[stream]uint32         // likewise
	midway bool                      // so it may have missed any number of each sender's before those
}

type stream struct {
	sender uint32
	seat   int
}

// SendCommand gives send the next command of a seat, of at least 8 bytes, and counts it unless that fails.
func (g *Game) SendCommand(send func(seat int, data []byte) error, seat, size int) error {
	c := &g.commands
	if c.sender == 0 {
		g.referee.senders++
		c.sender = g.referee.senders
	}
	data := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, c.sender), c.sent[seat]+1)
	for i := commandHeader; i < size; i++ {
		data = append(data, byte(i+i>>8))
	}
	err := send(seat, data)
	if err == nil {
		c.sent[seat]++
	}
	return err
}

// Lacks is how many of the commands that a game has sent come after the last that this one has confirmed.
func (g *Game) Lacks(sender *Game) (n int) {
	for seat, sent := range sender.commands.sent {
		n += int(sent - g.commands.seen[stream{sender.commands.sender, seat}])
	}
	return n
}

// ForgetCommands lets each sender's go on from any serial. A loaded state may hold any number of them, and a match
// that splits may go back to before some.
func (g *Game) ForgetCommands() { g.commands.seen, g.commands.midway = nil, true }

// confirmCommands demands that each sender's come whole, once and in order.
func (g *Game) confirmCommands(step lockstep.Step) {
	for _, c := range step.Commands {
		if len(c.Data) < commandHeader {
			continue // not from SendCommand
		}
		from := stream{binary.BigEndian.Uint32(c.Data), c.Seat}
		serial := binary.BigEndian.Uint32(c.Data[4:])
		if last, known := g.commands.seen[from]; serial != last+1 && (known || !g.commands.midway) {
			g.fail("frame %d has command %d of seat %d, after command %d", step.Frame, serial, c.Seat, last)
		}
		for i := commandHeader; i < len(c.Data); i++ {
			if c.Data[i] != byte(i+i>>8) {
				g.fail("command %d of seat %d has changed at byte %d", serial, c.Seat, i)
			}
		}
		if g.commands.seen == nil {
			g.commands.seen = map[stream]uint32{}
		}
		g.commands.seen[from] = serial
	}
}
