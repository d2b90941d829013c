// Package cli is what the commands have in common: exit codes, signals, the
// version, and a log that cannot hold them up.
//
// Run is called once, from main. A Logger may be used from any goroutine.
package cli
