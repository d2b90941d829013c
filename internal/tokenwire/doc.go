// Package tokenwire codes the names of entities and the tokens of package authority, which both the
// structure of sync/replica and the notes of handoff carry. It is pure, and holds no state.
package tokenwire
