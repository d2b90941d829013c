// Package conduit is one peer's end of a link over datagrams that may be lost,
// repeated and reordered. A packet carries chunks of messages, which the conduit
// repeats as their lane requires, and a tail, which belongs to the caller and is
// never repeated.
//
// Invariants:
//   - The receiver alone decides what became of a packet, and never changes a
//     verdict that it has reported. So Outcome agrees exactly with Keep.
//   - Only packets with chunks or a tail use up a number and are acknowledged,
//     and so an idle link falls silent.
//   - A message is charged at its full size, at both ends, from Queue until Pop.
//     Each direction holds at most 9 MiB, whatever the far end does.
//
// The package is pure. A Conduit is for one goroutine at a time, which once a
// tick calls Receive for what has come, then Begin and Finish until Finish is false.
package conduit
