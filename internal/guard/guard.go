// Package guard lets a program outlive a panic on a goroutine of ours. It is for libtandem, whose game cannot recover from one
// itself. In any other program a panic takes its usual course.
//
// Every goroutine that a room can start runs in a [Group], or defers [Catch]. A test in package integration holds that.
package guard

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

var handler atomic.Pointer[func(error)]

// Handle has every later panic reported to a function, from the goroutine that it has ended.
func Handle(report func(error)) { handler.Store(&report) }

// Catch must itself be the deferred call.
func Catch() {
	if report := handler.Load(); report != nil {
		if cause := recover(); cause != nil {
			(*report)(Explain(cause))
		}
	}
}

// Explain makes an error of what recover has returned. It must be called from the deferred function, for the stack.
func Explain(cause any) error { return fmt.Errorf("%v\n%s", cause, debug.Stack()) }

// Group is a sync.WaitGroup whose goroutines defer Catch.
type Group struct{ running sync.WaitGroup }

// Go calls f on a new goroutine.
func (g *Group) Go(f func()) {
	g.running.Go(func() {
		defer Catch()
		f()
	})
}

// Wait returns once all of those have ended.
func (g *Group) Wait() { g.running.Wait() }
