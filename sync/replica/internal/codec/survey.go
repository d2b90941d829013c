package codec

import "math"

// SurveyTicks is how many ticks of a body's values a Survey looks at in one go.
const SurveyTicks = 9

// Survey finds the Ground of some bodies from glimpses of their motion. Only a sender has one, so how it does so is no
// part of the wire format. Its zero value has seen nothing.
type Survey struct {
	axis          int
	pulls         [3]majority // by axis
	level         majority
	rebound, slip median
}

// majority follows the commonest of a run of numbers, by Boyer and Moore's vote.
type majority struct {
	value float64
	votes int
}

// A majority counts from enoughVotes. It keeps at most mostVotes, so that it gives way soon when things change.
const enoughVotes, mostVotes = 4, 64

// add counts x as a vote for the value if it is within reach, and averages those that are.
func (m *majority) add(x, reach float64) {
	switch {
	case math.Abs(x-m.value) <= reach:
		m.votes = min(m.votes+1, mostVotes)
		m.value += (x - m.value) / float64(m.votes)
	case m.votes > 1:
		m.votes--
	default:
		*m = majority{x, 1}
	}
}

// median follows the middle of a run of numbers from 0 to 1, in steps that shrink.
type median struct {
	value float64
	count int
}

func (m *median) add(x float64) {
	const finest = 200
	x = min(max(x, 0), 1)
	m.count = min(m.count+1, finest)
	step := 1 / float64(m.count)
	m.value += min(max(x-m.value, -step), step)
}

// Observe takes the values of an entity in consecutive ticks, oldest first. Its shape must have a Body.
func (s *Survey) Observe(shape *Shape, values *[SurveyTicks]Value) {
	f := &shape.forecast[0]
	var path [3][SurveyTicks]float64
	for i, v := range values {
		for a, n := range f.ints(v) {
			path[a][i] = float64(n)
		}
	}
	for a := range f.size {
		x := &path[a]
		// Each of these is 16 times the acceleration, if that is constant.
		whole := x[0] - x[4] - x[4] + x[8]
		early, late := float64(4*(x[0]-x[2]-x[2]+x[4])), float64(4*(x[4]-x[6]-x[6]+x[8]))
		if math.Abs(whole) > 3 && math.Abs(early-whole) <= 8 && math.Abs(late-whole) <= 8 && early*late >= 0 {
			s.pulls[a].add(float64(whole/16), 0.2)
		}
		if s.pulls[a].votes > 2*s.pulls[s.axis].votes+1 {
			*s = Survey{axis: a, pulls: s.pulls}
		}
	}
	if pull := s.pulls[s.axis]; pull.votes >= enoughVotes {
		s.observeContact(&path, pull.value)
	}
}

// observeContact looks for a body that is on the ground in the middle of its path.
func (s *Survey) observeContact(path *[3][SurveyTicks]float64, pull float64) {
	const middle = SurveyTicks / 2
	var height [SurveyTicks]float64 // above that point, in units of the pull
	for i, x := range &path[s.axis] {
		height[i] = (path[s.axis][middle] - x) / pull
		if height[i] < 0 {
			return
		}
	}
	level := path[s.axis][middle]
	s.level.add(level, 0)
	if level != s.level.value {
		return
	}
	// A slow impact would be lost in the rounding. A body that has only just reached the ground rebounds a tick later.
	impact := height[middle-2] - height[middle-1] + 1
	switch {
	case impact <= 5 || height[middle-1] == 0:
	case height[middle+1] > 0:
		s.rebound.add((height[middle+1] + 1) / impact)
	case height[middle+2] == 0:
		s.rebound.add(0)
	}
	var before, after vector
	for a := range path {
		before[a] = path[a][middle] - path[a][0]
		after[a] = path[a][2*middle] - path[a][middle]
	}
	if height == [SurveyTicks]float64{} && before.square() > 64 {
		s.slip.add(math.Sqrt(math.Sqrt(math.Sqrt(after.square() / before.square()))))
	}
}

// Ground returns what has been found, which is nothing until bodies have been seen to fall alike.
func (s *Survey) Ground() Ground {
	pull := s.pulls[s.axis]
	if pull.votes < enoughVotes || math.Abs(pull.value) > mostPull*pullUnit || math.Abs(s.level.value) > mostLevel {
		return Ground{}
	}
	g := Ground{
		axis: uint8(s.axis), pull: int32(math.Round(pull.value / pullUnit)), level: int32(s.level.value),
		rebound: uint8(math.Round(s.rebound.value / shareUnit)), slip: uint8(math.Round(max(s.slip.value-0.5, 0) / (shareUnit / 2))),
	}
	if s.level.votes < enoughVotes { // they have yet to be seen landing
		g.level = int32(math.Copysign(mostLevel, pull.value))
	}
	return g
}
