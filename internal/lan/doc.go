// Package lan announces a public room on the local network, and finds the rooms of others, by DNS-SD over
// mDNS (RFC 6763, RFC 6762). A room is an instance of _tandem._udp, whose address and port are its node's.
//
// It uses only private IPv4 networks. With an address on loopback it opens no socket at all.
//
// What is found is a stranger's word. Nothing is sent to the nodes that are named.
package lan
