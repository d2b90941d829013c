// Package arbiter decides, from tokens alone, whether a claim succeeds and whether a group is an
// orphan. Package handoff gathers the facts and acts on the answer.
//
// The package is pure, and holds no state.
package arbiter
