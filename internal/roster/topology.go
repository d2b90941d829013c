package roster

// Topology is how inputs travel.
type Topology string

// The topologies.
const (
	Auto   Topology = "auto"
	Mesh   Topology = "mesh"
	Served Topology = "host"
)

// TopologyOf returns Served or Mesh.
func TopologyOf(served bool) Topology {
	if served {
		return Served
	}
	return Mesh
}

// Served reports whether the host serves, or is about to.
func (r *Roster) Served() bool { return len(r.Eras) > 0 && r.Eras[len(r.Eras)-1].Served }

// Crowded reports whether the room has too many players for topology Auto to keep in a mesh.
func (r *Roster) Crowded() bool {
	return r.Rules.Topology == Auto && r.Rules.Players-r.Free().Len() > MaxMesh
}

// ServesEntities reports whether guests send each other their entities by way of the host.
func (r *Roster) ServesEntities() bool {
	return r.Rules.Topology == Served || r.Crowded() || r.Topology() == Served
}

// Topology is the one that the running match has, or is about to have: Mesh or Served.
func (r *Roster) Topology() Topology {
	if r.Rules.NoRollback {
		return TopologyOf(r.Rules.Topology == Served || r.Crowded() || r.FansOut)
	}
	return TopologyOf(r.Served())
}

// MustServe reports whether the host serves whatever the links are like. A match without rollback has no
// inputs to route, and its host only keeps the time.
func (r *Roster) MustServe() bool {
	return r.Rules.Topology == Served || r.Crowded() || r.Rules.NoRollback
}
