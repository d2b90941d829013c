// Package admin serves an operator's view of a node over HTTP: /metrics for
// Prometheus, /healthz and /readyz. It changes nothing, and asks for no password.
//
// No label comes from a peer, so none holds a code, an address or a game's name,
// and strangers cannot add series. Any goroutine may call a Server.
package admin
