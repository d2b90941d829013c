package lockstep

import "github.com/tandem/tandem/internal/steer"

// helm implements steer.Helm, which documents the methods.
type helm struct{ *Session }

func init() {
	steer.Open = func(config any, part steer.Part) (any, steer.Helm, error) {
		s, err := open(config.(Config), part)
		return s, helm{s}, err
	}
}

func (s helm) SetView(v steer.View) error           { return s.setView(v) }
func (s helm) Stable() int                          { return s.stable() }
func (s helm) Served() bool                         { return s.servedNow() }
func (s helm) Standing() (stopped, catchingUp bool) { return s.stopped(), !s.free && s.catchingUp() }
func (s helm) Unload()                              { s.unload() }
func (s helm) Blank() bool                          { return s.isBlank() }
func (s helm) Loaded() bool                         { return s.isLoaded() }

func (s helm) Progress(peer int) (settled int, lost bool) {
	if r := s.remote(peer); r != nil {
		return r.settled, s.lost(r)
	}
	return 0, false
}
