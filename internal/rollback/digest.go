package rollback

// Checkpoint is the number of frames between the digests that peers exchange, and between the saves of
// SaveConfirmedOnly.
const Checkpoint = 8

// Fold turns a game's checksum into the 32 bits that peers compare. It is Fibonacci hashing, so that a
// weak checksum, a plain sum say, still changes the result.
func Fold(checksum uint64) uint32 {
	return uint32((checksum ^ checksum>>32) * 0x9E3779B97F4A7C15 >> 32)
}

// Digest covers the folded checksums of a checkpoint and of the states back to the one before.
type Digest struct {
	Frame int
	Value uint32
}

// DigestOf computes that of a checkpoint. sum gives 0 for a frame that was not saved.
func DigestOf(checkpoint int, sum func(frame int) uint32) Digest {
	d := Digest{Frame: checkpoint}
	for f := checkpoint - Checkpoint; f <= checkpoint; f++ {
		d.Value = Fold(uint64(d.Value)<<32 | uint64(sum(f)))
	}
	return d
}
