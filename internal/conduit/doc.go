// Package conduit is one peer's end of a link over datagrams that may be lost, repeated and reordered. It
// acknowledges packets, retransmits messages, and controls congestion.
//
// A packet carries chunks, which are pieces of messages and are retransmitted as their [Lane] requires, and
// then a tail, which belongs to the caller and is never retransmitted. An ack gives the status of each
// packet: lost, arrived, or arrived with its tail kept. The watermark is the packet up to which the sender
// has had every status. A credit tells the sender which messages have been read, which frees their memory.
//
// Invariants:
//   - The receiver alone decides a packet's status, and never changes one that it has sent. So Outcome
//     agrees exactly with Keep.
//   - Only packets with chunks or a tail use up a number and are acknowledged, so an idle link falls silent.
//   - A message counts at its full size, at both ends, from Queue until Pop. Each direction holds at most
//     9 MiB, whatever the far end does.
//
// The package is pure. A Conduit is for one goroutine at a time, which once a tick calls Receive for what
// has come, then Begin and Finish until Finish is false.
package conduit
