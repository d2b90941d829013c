// Package integration holds the tests that span packages. It has no code of
// its own, and nothing imports it.
package integration
