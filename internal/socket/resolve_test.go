package socket

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// zone answers a question, such as "ip4 node", with addresses. It never answers one that it lacks.
type zone map[string]string

func (z zone) lookUp(ctx context.Context, network, host string) (ips []netip.Addr, _ error) {
	answer, ok := z[network+" "+host]
	if !ok {
		<-ctx.Done()
	}
	for s := range strings.FieldsSeq(answer) {
		ips = append(ips, netip.MustParseAddr(s))
	}
	if ips == nil {
		return nil, errors.New("no such host")
	}
	return ips, nil
}

// want checks the addresses of a host, and how long they take, on a machine with some routes.
func (z zone) want(t *testing.T, routed func(netip.Addr) bool, host, want string, wait time.Duration) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		got, err := resolver{z.lookUp, routed}.resolve(t.Context(), host, 9)
		if fmt.Sprint(got) != "["+want+"]" || time.Since(began) != wait || (err != nil) != (want == "") {
			t.Errorf("%s: %v after %v, want %s after %v: %v", host, got, time.Since(began), want, wait, err)
		}
	})
}

func dualStack(netip.Addr) bool { return true }

func TestResolve(t *testing.T) {
	for s, want := range map[string]string{
		"localhost": "127.0.0.1:9", "::": "127.0.0.1:9", "::ffff:127.0.0.1": "127.0.0.1:9", "::1": "[::1]:9",
	} {
		if got, err := Resolve(t.Context(), s, 9); err != nil || got[0].String() != want {
			t.Errorf("%q: %v, %v", s, got, err)
		}
	}
}

func TestTheOrderOfANamesAddresses(t *testing.T) {
	z := zone{
		"ip4 node": "::ffff:192.0.2.3 192.0.2.1 192.0.2.2 192.0.2.1", "ip6 node": "2001:db8::2 2001:db8::1",
		"ip4 mute6": "192.0.2.1", "ip4 none": "", "ip6 none": "",
		"ip4 many": "10.0.0.1 10.0.0.2 10.0.0.3 10.0.0.4 10.0.0.5 10.0.0.6 10.0.0.7 10.0.0.8", "ip6 many": "fd00::1",
	}
	z.want(t, dualStack, "node", "192.0.2.3:9 [2001:db8::2]:9 192.0.2.1:9 [2001:db8::1]:9 192.0.2.2:9", 0)
	z.want(t, netip.Addr.Is4, "node", "192.0.2.3:9 192.0.2.1:9 192.0.2.2:9 [2001:db8::2]:9 [2001:db8::1]:9", 0)
	z.want(t, dualStack, "many", "10.0.0.1:9 [fd00::1]:9 10.0.0.2:9 10.0.0.3:9 10.0.0.4:9 10.0.0.5:9 10.0.0.6:9 10.0.0.7:9", 0)
	z.want(t, dualStack, "mute6", "192.0.2.1:9", extraLookup)
	z.want(t, dualStack, "none", "", 0)
}
