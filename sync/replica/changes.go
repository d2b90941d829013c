package replica

// Change says what has happened to the structure of another peer's entity.
type Change struct {
	Kind   ChangeKind
	Entity Entity
	// Component is the name of the one that was added or removed.
	Component string
	// Was is the predicted entity that a Matched one replaces.
	Was Entity
}

// ChangeKind tells changes apart.
type ChangeKind string

// The kinds of Change. An entity that comes into view is Spawned, and one that is hidden, or
// whose owner has left, is Despawned. In the tick of that, Get and Draw still give its last values.
// An interpolated entity that its owner despawns is Despawned once Draw has shown it to its end.
const (
	Spawned   ChangeKind = "spawned"
	Despawned ChangeKind = "despawned"
	Added     ChangeKind = "added"
	Removed   ChangeKind = "removed"
	// Matched takes the place of Spawned for an entity that we have predicted under another name.
	Matched ChangeKind = "matched"
)

// Changes lists, in order, what has happened to the others' entities before the last Begin.
func (w *World) Changes() []Change { return w.store.told.changes }
