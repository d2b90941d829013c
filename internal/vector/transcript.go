package vector

// Transcript is the packets of two peers, 0 and 1, in a scripted match. Each has two bytes before
// it: the tick in which it was sent, and its sender.
type Transcript [][]byte

// Add copies a packet.
func (tr *Transcript) Add(tick, sender int, packet []byte) {
	*tr = append(*tr, append([]byte{byte(tick), byte(sender)}, packet...))
}

// Sent returns one peer's packets of one tick.
func (tr *Transcript) Sent(tick, sender int) (packets [][]byte) {
	for _, p := range *tr {
		if int(p[0]) == tick && int(p[1]) == sender {
			packets = append(packets, p[2:])
		}
	}
	return packets
}
