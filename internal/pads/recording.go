package pads

// Recording holds an input for each frame and each recorded player. The zero
// value has no frames.
type Recording struct {
	columns int
	data    []byte   // every input, in the file's order
	bounds  []uint32 // input i is data[bounds[i]:bounds[i+1]]
}

// Frames is the length of the recording.
func (r Recording) Frames() int {
	if r.columns == 0 {
		return 0
	}
	return (len(r.bounds) - 1) / r.columns
}

// Input is what a player holds on a frame; neither may be negative. Past its
// end the recording starts again, and players beyond those recorded reuse its
// columns from a later frame. The bytes are shared: do not change them.
func (r Recording) Input(player, frame int) []byte {
	frames := r.Frames()
	if frames == 0 {
		return nil
	}
	// Steps of the golden ratio keep any number of reuses far apart.
	offset := player / r.columns * (frames*618/1000 + 1)
	i := (frame%frames+offset)%frames*r.columns + player%r.columns
	return r.data[r.bounds[i]:r.bounds[i+1]:r.bounds[i+1]]
}

// add appends the next input: frame by frame, and within a frame by player.
func (r *Recording) add(input []byte) {
	if r.bounds == nil {
		r.bounds = []uint32{0}
	}
	r.data = append(r.data, input...)
	r.bounds = append(r.bounds, uint32(len(r.data)))
}
