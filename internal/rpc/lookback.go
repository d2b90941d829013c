package rpc

import "strings"

// inLookBack comes before the name of a method that is for a stay's look-back, and not for its room.
const inLookBack = "look_back."

type lookBackParams struct {
	LengthMS *integer `json:"length_ms"`
}

// lookBack opens a look-back, in place of any other.
func (st *stay) lookBack(p *lookBackParams) (any, error) {
	if p.LengthMS == nil {
		return nil, missing("length_ms", "how far to look back")
	}
	room, err := st.room.LookBack(duration(p.LengthMS))
	if err != nil {
		return nil, err
	}
	st.closeLookBack()
	st.past = &stay{room: room, components: st.components}
	return st.past.recorded(nil)
}

func (st *stay) closeLookBack() {
	if st.past == nil {
		return
	}
	st.past.interrupt()
	st.past.room.BeginClose()
	st.past = nil
}

func (c call) forLookBack() bool { return strings.HasPrefix(c.Method, inLookBack) }

// stayFor returns the stay that a call is for.
func (p *Peer) stayFor(lookBack bool) (*stay, error) {
	st, err := p.stays.entered()
	switch {
	case err != nil || !lookBack:
		return st, err
	case st.past == nil:
		return nil, refuse(outOfOrder, "no look-back is open; call look_back first")
	}
	return st.past, nil
}
