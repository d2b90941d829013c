// Package browser is the platform of a program that is built for js/wasm, and runs on a page's main thread.
//
// Its datagrams go by unordered, unreliable WebRTC data channels, one to each address: a node's, a native peer's, or
// one that package path has made up for another browser. A channel is opened by the first datagram for it, replaced if
// it falls silent, and closed if it is not used. Package rtc says how a page finds the other end with no signalling.
package browser
