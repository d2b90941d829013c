// Package portmap has the home router forward a UDP port to this machine, by
// NAT-PMP or UPnP.
//
// It deals only with the gateway of the default IPv4 route, whatever other
// devices answer. A mapping is leased for a short time and renewed, so one that a
// crash leaves behind soon lapses, unless the router grants only permanent ones.
package portmap
