// Package realtime runs a driver.Loop by the wall clock, with libp2p for its connections. It is what the native
// platform and the browser's have in common. Each adds its own way of carrying datagrams.
package realtime
