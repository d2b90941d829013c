// Package sctp is the answering end of an SCTP association (RFC 9260) that carries one unordered, unreliable
// WebRTC data channel as if it were UDP.
//
// It never sends anything again, has no congestion window, and acknowledges everything up to the newest chunk that
// it has seen, arrived or not. So the browser's SCTP sees no loss, and never closes its own window. Loss and
// congestion are left to the layers above, which deal with them for UDP anyway. No setting makes a whole SCTP
// hide a loss from the other end.
//
// It runs inside DTLS, which has proved the address and guards each packet, so it checks no checksum, tag or cookie.
// The package is pure, and no value is safe for concurrent use.
package sctp
