package replica

import (
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// ground is a hint to the codec about the entities whose body is in one component. A packet that uses one carries it,
// so the ends need agree on nothing beforehand.
type ground struct {
	codec.Ground
	component int
}

// of returns the hint for an entity, which may be none.
func (g ground) of(s *shape) codec.Ground {
	if s.body != g.component {
		return codec.Ground{}
	}
	return g.Ground
}

func (g ground) write(w *wire.BitWriter) {
	if w.Bool(g.Known()) {
		w.Uint(g.component, 0)
		g.Write(w)
	}
}

func readGround(r *wire.BitReader) (g ground) {
	if r.Bool() {
		g.component = r.Uint(0)
		g.Ground = codec.ReadGround(r)
	}
	return g
}

const (
	// With fewer changes a tick than fewestBodies, no ground would pay for its place in a packet.
	fewestBodies = 8
	// glimpses is how many of a tick's changed entities are surveyed, and trials how many of those are coded both ways.
	glimpses, trials = 12, 3
	// groundBits is about what a ground adds to a packet.
	groundBits = 40
)

// surveyor finds the ground that saves the most bits. It measures the saving by trial, so that motion which no ground
// explains is sent without one.
type surveyor struct {
	surveys []survey // by component
	best    ground
	saving  float64 // of the best, in bits a record
	turn    int     // counts the glimpses
	writer  wire.BitWriter
}

type survey struct {
	codec.Survey
	saving float64 // the recent mean over all trials, those of other components included
}

// survey looks at a few of the entities that have changed in this tick. ahead is how old their baselines tend to be.
func (sv *surveyor) survey(changed []*entity, tick, ahead int) {
	if len(changed) < fewestBodies {
		return
	}
	for i := range glimpses {
		// A large prime spreads the glimpses over the entities, however many there are.
		sv.turn = (sv.turn + 7919) % (1 << 30)
		e := changed[sv.turn%len(changed)]
		if !e.ours() {
			continue
		}
		sv.glimpse(e, tick)
		if i < trials {
			sv.try(e, tick, ahead)
		}
	}
	sv.best, sv.saving = ground{}, 0
	for component := range sv.surveys {
		if s := &sv.surveys[component]; s.saving > sv.saving {
			sv.best = ground{s.Ground(), component}
			sv.saving = s.saving
		}
	}
}

func (sv *surveyor) glimpse(e *entity, tick int) {
	first := tick - codec.SurveyTicks + 1
	if e.shape.body < 0 || e.past.oldest() > first {
		return
	}
	for len(sv.surveys) <= e.shape.body {
		sv.surveys = append(sv.surveys, survey{})
	}
	var values [codec.SurveyTicks]codec.Value
	for i := range values {
		values[i] = e.past.value(e.past.before(first + i))
	}
	sv.surveys[e.shape.body].Observe(e.shape.Shape, &values)
}

// try codes an entity with its component's ground and without, against baselines such as a receiver might have.
func (sv *surveyor) try(e *entity, tick, ahead int) {
	const memory = 128 // trials
	acked := tick - ahead
	chosen := e.shape.Choose(1<<codec.Span - 1)
	if acked-codec.Span < e.past.oldest() {
		return
	}
	for component := range sv.surveys {
		s, saved := &sv.surveys[component], 0
		if g := s.Ground(); component == e.shape.body && g.Known() {
			var samples [codec.MaxPast]codec.Sample
			past := e.past.chosen(&samples, acked, chosen)
			saved = sv.size(e, tick, past, codec.Ground{}) - sv.size(e, tick, past, g)
		}
		s.saving += float64((float64(saved) - s.saving) / memory)
	}
}

func (sv *surveyor) size(e *entity, tick int, past []codec.Sample, g codec.Ground) int {
	sv.writer.Reset()
	e.shape.EncodeOver(&sv.writer, codec.Public, codec.Sample{Tick: tick, Value: e.value}, past, g)
	return sv.writer.Len()
}

// groundFor returns the ground for so many records to one receiver, which is none unless it clearly pays.
func (sv *surveyor) groundFor(records int) ground {
	const leastSaving = 0.5 // less may be chance
	if sv.saving < leastSaving || sv.saving*float64(records) < 1.5*groundBits || !sv.best.Known() {
		return ground{}
	}
	return sv.best
}
