// Package fixed has numbers and vectors whose results are the same on every processor, for a simulation that
// must not diverge. They are integers underneath, so nothing depends on how a compiler treats floats.
//
// A Num has 32 bits before the point and 32 after: about ±2.1 billion, in steps of 2.3e-10. Add, subtract and
// compare them, and multiply them by an integer constant, with Go's own operators, which wrap around like any
// integer's. The functions here give Max or Min for a result that is out of range, and never panic.
//
// Each states its error in steps. No later release will change a result, since that would break stored replays.
package fixed
