// Package delta codes a player's input against the one before it, for rollback and for prediction.
// It is pure, and holds no state.
package delta
