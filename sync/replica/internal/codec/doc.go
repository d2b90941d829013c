// Package codec says what a replicated value is, and how it is coded.
//
// A Spec describes a component, and comes from a struct's tags or from data.
// Its Layout places each field in a Value: quantised numbers, and immutable
// strings for whatever varies in length. A Binder moves between a Value and the
// game's type, and is the only place where anything is lost to rounding. A Shape
// codes the components of one entity, exactly, against samples that the
// receiver is known to have.
//
// The package is pure. Layouts, Binders and Shapes never change once made, so
// any goroutine may use them; a Value belongs to its caller. Every Value passed
// in must be sized for its layout and have been filled by Zero, Store, Push or a
// Decode that did not fail. Decode yields only values in range, whatever it reads.
//
// # Records
//
// A record is a run of bits that ends by itself and depends on nothing but the
// shape, the flows (which say who gets which fields), the past samples and the Ground.
// With no samples it holds each field whole, smooth ones first. Otherwise it is:
//
//	arithmetic coded, if a smooth field is in the flows:
//		for each smooth field, the body first: whether it differs from the newest sample, and if so
//			for a rotation, its grid and which part is largest
//			whether it is on course, unless it cannot be
//			its numbers, but for those of a field on course that are not moving
//		whether any plain field differs, if there are any
//	plain bits, unless none differs:
//		for each plain field: a bit if it differs, and then how (plain.go)
//
// If a shape has just one plain field, and the first part says that it differs, its bit is left out.
//
// # Smooth fields
//
// Both ends fit a parabola to as many as four samples, about 0, 1, 3 and 7 ticks
// before the newest, leaving out the older ones if they do not lie on it
// (motion.go). Rotations are fitted in the tangent space of the sphere (spin.go). That
// gives the drift (the displacement due to velocity), the bend (that due to
// acceleration), and the error to expect from the samples' rounding.
//
// A shape's body is its first vector that is smooth and public. A sender may notice that
// bodies fall alike and land at one level (survey.go), and tell the receiver so in a
// Ground. A body is then followed through its fall, its bounces and its slide, which slow
// and scatter its rotations too (course.go).
//
// A field that ends up about where its motion leads is on course, and each of its numbers is coded
// by one heavy-tailed curve (forecast.go). But much can happen in a round trip, and a field
// that has left its course is forecast by a mixture of four models (models.go). Which one holds
// is never sent: each number that is coded updates their weights and variances for the rest of
// the record (predictor.go), so a collision costs its bits once and not on each axis. A number
// that is far from every forecast is sent whole, after an escape symbol.
//
// Both ends must compute the same forecast to the last bit. It uses only the
// operations that IEEE 754 rounds exactly (+, -, ×, ÷, √), and a product that
// meets a sum is wrapped in float64(), which forbids a fused multiply-add. Any
// change to that arithmetic or its constants changes the wire format.
package codec
