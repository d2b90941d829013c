// Package rtc is what the two ends of a WebRTC data channel must know of each other, which a browser needs
// as SDP.
//
// A node or a native peer is an ICE-lite agent with a password and a certificate that are the same everywhere, and
// public. A page therefore writes its answer itself, and needs only an address. The channel is then no more secret
// than UDP, and like UDP it carries datagrams that are already sealed. Two browsers exchange a [Description] each.
//
// The package is pure.
package rtc
