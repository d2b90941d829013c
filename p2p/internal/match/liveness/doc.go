// Package liveness judges, from what arrives and when, which members are alive and whether the room has a
// working host.
//
// A [Monitor] is told of every packet and of every call of our own game, and answers questions. It sends
// the heartbeats too. An [Election] acts on its answers: it campaigns for the lead, and where no majority is
// left says when to begin a new log.
//
// Silence is counted only from when something was expected, and not for time that our own game lost.
package liveness
