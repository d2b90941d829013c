package codec

// The figures in this file were tuned on a mix of motion: rigid bodies that tumble, and things that glide, circle,
// swoop, steer, wander or jump about. Other motion is coded just as exactly, if in more bits.

// onCourse is the curve for a field that nothing has disturbed.
type onCourse struct {
	// Its variance is least, plus the motion's shake, plus noise times the motion's.
	least, noise float64
	// holdsStill says that an axis which is not moving stays where it is, and so is not coded.
	holdsStill bool
	// A writer takes a field to be on course if its squared errors, each over its variance plus slack, sum to less than limit.
	slack, limit float64
}

var (
	freeCourse   = onCourse{least: 0.07, noise: 0.39, holdsStill: true, slack: 0.05, limit: 4}
	groundCourse = onCourse{least: 0.004, noise: 0.49, slack: 0.7, limit: 6.5}
)

const percent = certain / 100

// courseOdds are the odds that a field is on course, by its regime and by how the last field turned out. With odds of
// 0 it is not, and that goes unsaid.
var courseOdds = [regimes][outcomes]uint32{
	irregular: {20 * percent, 93 * percent, 17 * percent},
	steady:    {56 * percent, 81 * percent, 21 * percent},
	launched:  {63 * percent, 99 * percent},
	airborne:  {67 * percent, 99 * percent},
	flying:    {78 * percent, 99 * percent},
	landing:   {85 * percent, 99 * percent},
	sliding:   {96 * percent, 97 * percent},
}

// model is one hypothesis of how a field has left its course. It gives the centre and the variance of a curve for each
// of the field's numbers.
type model struct {
	// The centre moves by these shares of the motion's drift and bend.
	drift, bend float64
	// The variance is the sum of these, times the motion's noise and shake, and the squares of: its drift on this axis
	// and on all, its bend, and the size of a strike.
	noise, shake, axis, speed, curve, strike float64
	// still narrows it on an axis that is not moving. 0 is the same as 1.
	still float64
	// up takes the place of some of those on the axis along which a body falls.
	up vertical
	// The error of one number moves the variance of those that follow by the share learn of the way, and as if it
	// were at most growth times that in use.
	learn, growth float64
	// odds is the model's prior weight in each regime that needs no Ground. Those that do all use the first.
	odds [lying]float64
}

// vertical is how a model differs along the pull of a Ground.
type vertical struct {
	// Unless lift is 0, the centre moves by these shares of the drift and of the fall, but not through the ground,
	// and then up by lift times the size of a strike.
	drift, fall, lift float64
	axis, strike      float64
}

const modelCount = 4

// freeModels are that the field carried on, was slowed, was turned, or was struck.
var freeModels = [modelCount]model{
	{drift: 1, bend: 1, noise: 4.1, axis: 0.0011, curve: 0.21, still: 1e-4, learn: 0.15, growth: 37, odds: [...]float64{0.11, 0.76, 1.7}},
	{drift: 0.83, noise: 0.29, axis: 0.057, speed: 0.0083, curve: 0.55, strike: 0.0003, still: 1e-5, learn: 0.48, growth: 2.6, odds: [...]float64{1.1, 1.4, 0.84}},
	{drift: 0.53, axis: 0.097, speed: 0.011, curve: 0.085, strike: 0.28, still: 0.01, learn: 0.45, growth: 8.3, odds: [...]float64{0.021, 0.53, 1.7}},
	{drift: 0.1, noise: 0.87, axis: 0.15, speed: 0.022, curve: 0.0013, strike: 230, still: 0.55, learn: 0.13, growth: 750, odds: [...]float64{28, 0.94, 0.52}},
}

// groundModels are that a body carried on, or was struck: just now, some ticks ago, or soon after its newest sample.
var groundModels = [modelCount]model{
	{drift: 1, bend: 0.92, noise: 11, shake: 1.1, axis: 0.0004, curve: 0.003, strike: 0.011, up: vertical{axis: 0.016, strike: 0.0003}, learn: 0.19, growth: 68, odds: [lying]float64{0.032}},
	{drift: 0.84, strike: 0.7, up: vertical{0.83, 0.7, 1.4, 0.033, 2.5}, learn: 0.18, growth: 280, odds: [lying]float64{0.65}},
	{drift: 0.5, strike: 5.5, up: vertical{0.53, 0.21, 3.4, 0.074, 17}, learn: 0.19, growth: 16, odds: [lying]float64{1.1}},
	{drift: 0.07, strike: 14, up: vertical{0.05, 0, 7.2, 0.061, 39}, learn: 0.065, growth: 3.7, odds: [lying]float64{1.2}},
}

const (
	// A strike's size is a speed times the ticks that have passed. For a vector that speed is a step a tick, or over a
	// Ground what its pull gives in a tick. For a rotation it is one of these shares of a part's range.
	freeSpin, groundSpin = 0.0009, 0.005
	// A field that was at rest is taken to have moved for at most longestStart ticks. Had it begun earlier, a value
	// would have been sent.
	longestStart = 8
	// leastVariance, in steps squared, keeps every model's above zero.
	leastVariance = 0.01
	// A model that has forecast badly keeps at least this weight for the next number, and for the next field.
	numberFloor, fieldFloor = 0.035, 0.006
	// An error suggests a variance of missToVariance times its square, plus leastStretch times the model's own.
	missToVariance, leastStretch = 4.6, 0.6
)
