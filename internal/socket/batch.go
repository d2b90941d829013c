package socket

import "github.com/tandem/tandem/internal/wire"

// Arrival is a datagram and its sender.
type Arrival struct {
	From     wire.Addr
	Datagram []byte
}

// BatchReceiver is a Receiver of all the datagrams that were waiting. None is
// held back to fill a batch.
type BatchReceiver func([]Arrival)

// singly returns a Receiver for one goroutine.
func (receive BatchReceiver) singly() Receiver {
	batch := make([]Arrival, 1)
	return func(from wire.Addr, datagram []byte) {
		batch[0] = Arrival{from, datagram}
		receive(batch)
	}
}
