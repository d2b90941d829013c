// Package portmap has the home router forward a UDP port to this machine, by
// PCP, NAT-PMP or UPnP.
//
// It deals only with the gateway of the default IPv4 route, whatever other
// devices answer. A mapping is leased for a short time and renewed, so one that a
// crash leaves behind soon lapses. If the router grants only permanent ones, the
// next run on this machine removes it.
package portmap
