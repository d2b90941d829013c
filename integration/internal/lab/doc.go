// Package lab builds a small internet on one Linux machine, for tests.
//
// Every host and router is a network namespace, and every NAT is the kernel's
// own, set up with nftables. Each site hangs by a cable with a delay from one
// backbone router, which can cut and count the traffic between two sites:
//
//	host ── router ── cable ── backbone ── cable ── public host
//
// No namespace has a link to the machine's own network. None has a name or is
// mounted either: a thread of the test holds it, so the namespaces and the
// programs in them end with the test, even if that is killed.
//
// A test binary calls [Privilege] first. A Lab and its parts belong to the
// goroutine of the test that made it, which they fail on any error.
package lab
