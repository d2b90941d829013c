// Package tunnel carries another program's UDP datagrams through a room.
//
// The tunnel's host is whoever opened the room, peer 0, wherever the room's own host role goes.
// The room stays in its lobby. Each program that sends to a guest's port is a flow, and the host
// gives each flow a socket of its own, connected to the one port on its loopback:
//
//	program ── guest's port ── room ── flow's socket ── the host's port
//
// No address travels through the room, only the numbers of flows. So a guest cannot name another
// port, and the host can answer only the programs that have sent to it.
//
// Host and Join run until the tunnel ends, and leave no goroutine or socket behind.
package tunnel
