//go:build linux && !race

package integration

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tandem/tandem/integration/internal/lab"
)

// A refusal is a system call that fails with EACCES when one of its arguments has a value.
type refusal struct{ call, argument, value uint32 }

var (
	// Android refuses to bind such a socket. A filter cannot see that, so this refuses a step sooner.
	noNetlink = refusal{unix.SYS_SOCKET, 0, unix.AF_NETLINK}
	noIfconf  = refusal{unix.SYS_IOCTL, 1, unix.SIOCGIFCONF}
)

var sandboxes = map[string][]refusal{"no netlink": {noNetlink}, "no list at all": {noNetlink, noIfconf}}

// confine puts a seccomp filter on every program that a host starts from now on. Its network can then no longer be changed.
func confine(t *testing.T, host *lab.Host, refusals ...refusal) *lab.Host {
	t.Helper()
	const load, unless, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	const callAt, argumentsAt = 0, 16 // in struct seccomp_data
	var filter []unix.SockFilter
	for _, r := range refusals {
		filter = append(filter, []unix.SockFilter{
			{Code: load, K: callAt},
			{Code: unless, K: r.call, Jf: 3},
			{Code: load, K: argumentsAt + 8*r.argument},
			{Code: unless, K: r.value, Jf: 1},
			{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)},
		}...)
	}
	filter = append(filter, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	err := host.Do(func() error {
		_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)))
		if errno != 0 {
			return errno
		}
		if _, err := net.Interfaces(); err == nil {
			return errors.New("the interfaces can still be listed")
		}
		return nil
	})
	if err != nil {
		t.Fatal("seccomp: ", err)
	}
	return host
}

func wantInvitationTo(t *testing.T, invitation string, addr netip.Addr) {
	t.Helper()
	if !strings.Contains(invitation, "@"+addr.String()+":") {
		t.Fatalf("the invitation is %s, and its host is at %v", invitation, addr)
	}
}

func TestLabASandboxedPeerHostsOnALAN(t *testing.T) {
	for name, refusals := range sandboxes {
		t.Run(name, func(t *testing.T) {
			router := newParty(t).router
			phone := confine(t, router.Host(), refusals...)
			tb, invitation := open(t, startSidecarOn(t, phone), params{"players": 2, "public": true})
			wantInvitationTo(t, invitation, phone.Addr4)

			guest := startSidecarOn(t, confine(t, router.Host(), refusals...))
			var page struct{ Rooms []params }
			if err := guest.call("rooms", params{"game": game}, &page); err != nil || len(page.Rooms) > 0 {
				t.Errorf("with no mDNS, the rooms are %v: %v", page.Rooms, err)
			}
			tb.join(guest, invitation)
			tb.play()
			tb.until("a direct path", func() bool { return guest.peers(t)[0].Path == "direct" })
		})
	}
}

// The default route of a phone that shares its connection leads to the carrier, where its guests are not.
func TestLabASandboxedHotspotInvitesToItsLAN(t *testing.T) {
	phone := newParty(t).router.Host()
	phone.AddInterface("tun0", netip.MustParsePrefix("100.64.0.2/24"))
	phone.RouteAllBy("tun0")
	_, invitation := open(t, startSidecarOn(t, confine(t, phone, noNetlink)), params{"players": 2})
	wantInvitationTo(t, invitation, phone.Addr4)
}

// No router here hairpins, so two on one LAN go direct only if they know their own addresses.
func TestLabSandboxedPeersGoDirect(t *testing.T) {
	for name, refusals := range sandboxes {
		for where, together := range map[string]bool{"on one LAN": true, "behind two NATs": false} {
			t.Run(name+" "+where, func(t *testing.T) {
				w := newWorld(t, lab.IPv4)
				here := w.Router(lab.Config{})
				there := here
				if !together {
					there = w.Router(lab.Config{})
				}
				w.host(confine(t, here.Host(), refusals...))
				w.join(confine(t, there.Host(), refusals...))
				w.playDirect()
			})
		}
	}
}
