// Package match joins the roster, the paths and the rollback session into one
// member's view of a room.
//
// It is pure. A driver, real or simulated, feeds it datagrams, stream messages and
// the time, calls Tick by Deadline, and keeps any two calls from overlapping.
//
// Every member follows the roster (roster.go), keeps links to the others (members.go)
// and shows that it lives (pulse.go). The log's leader also governs (govern.go): it
// admits joiners, seals silent members off and chooses the topology. Members that are
// left without a leader found a new log (split.go). One that sends what no Tandem would
// is removed (offence.go).
package match
