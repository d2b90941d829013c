package main

import "testing"

func TestTheViewerTellsAHandoffFromASnatch(t *testing.T) {
	enough := func(r *orbitRun) bool { return r.handoffs >= 100 }
	dual, err := runOrbit(1, (*passer).request, enough)
	if err != nil || dual.missing+dual.backward > 0 || dual.worst > 1.5 {
		t.Errorf("with handoffs: %+v, %v", dual.viewer, err)
	}
	snatched, err := runOrbit(1, (*passer).snatch, enough)
	if err != nil || snatched.backward == 0 || snatched.worst < 3 {
		t.Errorf("with an immediate switch: %+v, %v", snatched.viewer, err)
	}
}
