package stream

import (
	"context"

	"github.com/quic-go/quic-go"
)

// patientListener lets a crowd arrive at once. quic-go turns connections away
// when 32 wait, and libp2p when 16 do, so it takes them from the one at once
// and gives them to the other one at a time.
type patientListener struct {
	*quic.Listener
	waiting chan *quic.Conn
	closed  chan struct{}
	last    *quic.Conn
}

func (p *patientListener) drain() {
	defer close(p.waiting)
	defer close(p.closed)
	for {
		c, err := p.Listener.Accept(context.Background())
		if err != nil {
			return
		}
		select {
		case p.waiting <- c:
		default:
			_ = c.CloseWithError(0, "")
		}
	}
}

// Accept has one caller, which stops it only by Close.
func (p *patientListener) Accept(context.Context) (*quic.Conn, error) {
	if p.last != nil {
		select {
		case <-arrivalOf(p.last).over:
		case <-p.closed:
		}
	}
	var open bool
	if p.last, open = <-p.waiting; !open {
		return nil, quic.ErrServerClosed
	}
	return p.last, nil
}
