//go:build !race && !linux

package p2ptest_test

import "testing"

// capped lets the test run as it is: only Linux's limit counts what Go maps.
func capped(*testing.T) bool { return true }
