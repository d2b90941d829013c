//go:build linux && !race

package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"os/exec"
	"strings"
	"testing"

	"github.com/tandem/tandem/integration/internal/lab"
)

type findings struct {
	UDP, TCP, IPv6 bool
	NAT, NAT64     string
}

// examine runs peer doctor, and checks its findings against what the lab has built.
func (w *world) examine(on *lab.Host, want findings, flags ...string) {
	w.t.Helper()
	args := append([]string{"doctor", "--json", "--rendezvous", w.address}, flags...)
	stdout, stderr, exit := runOn(w.t, on, program(w.t, "peer", args...))
	var got struct {
		findings
		Public string  `json:"public_address"`
		RTTMS  float64 `json:"rtt_ms"`
		Advice []string
	}
	if err := json.Unmarshal([]byte(stdout), &got); err != nil {
		w.t.Fatalf("%v: exit %d, stdout %q, stderr %q", err, exit, stdout, stderr)
	}
	reached := want.UDP || want.TCP
	if got.findings != want || len(got.Advice) == 0 || (exit == 0) != reached {
		w.t.Errorf("want %+v, got exit %d and %s", want, exit, stdout)
	}
	if least := 4 * lab.Delay; reached && got.RTTMS < float64(least.Milliseconds()) {
		w.t.Errorf("a round trip of %v ms, where the cables take %v", got.RTTMS, least)
	}
	if public, _ := netip.ParseAddrPort(got.Public); want.UDP && public.Addr() != on.Public {
		w.t.Errorf("the public address is %v, not %q", on.Public, got.Public)
	}
}

// The second opinion is coturn's, so this also holds our STUN client to another's server.
func TestLabDoctorNamesEachNAT(t *testing.T) {
	t.Parallel()
	for nat, want := range map[lab.NAT]findings{
		public:                {UDP: true, TCP: true, NAT: "none"},
		lab.FullCone:          {UDP: true, TCP: true, NAT: "cone"},
		lab.AddressRestricted: {UDP: true, TCP: true, NAT: "cone"},
		lab.PortRestricted:    {UDP: true, TCP: true, NAT: "cone"},
		lab.Symmetric:         {UDP: true, TCP: true, NAT: "symmetric"},
		lab.UDPBlocked:        {TCP: true, NAT: "unknown"},
	} {
		t.Run(string(nat), func(t *testing.T) {
			w := newWorld(t, lab.IPv4)
			w.examine(w.behind(nat), want, "--stun", w.Host(lab.IPv4).ServeSTUN().String())
		})
	}
}

func TestLabDoctorWithTheNodeAlone(t *testing.T) {
	w := newWorld(t, lab.DualStack)
	home := w.Router(lab.Config{NAT: lab.Symmetric, Family: lab.DualStack}).Host()
	w.examine(home, findings{UDP: true, TCP: true, IPv6: true, NAT: "unknown"})
	cutOff := w.behind(lab.PortRestricted)
	w.Cut(cutOff.Site, w.node.Site)
	w.examine(cutOff, findings{NAT: "unknown"})
}

func TestLabPlayerAsksCoturn(t *testing.T) {
	w := newWorld(t, lab.IPv4)
	server, home := w.Host(lab.IPv4), w.behind(lab.PortRestricted)
	answers := w.Count(server.Site, home.Site)
	w.host(home, "--stun", server.ServeSTUN().String())
	w.join(w.behind(lab.Symmetric))
	w.playDirect()
	if answers() == 0 {
		t.Error("coturn answered nothing")
	}
}

func TestLabCoturnsClientAsksTheNode(t *testing.T) {
	w := newWorld(t, lab.DualStack)
	home := w.Router(lab.Config{Family: lab.DualStack}).Host()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for node, want := range map[netip.Addr]netip.Addr{w.node.Addr4: home.Public, w.node.Addr6: home.Addr6} {
		client := exec.CommandContext(ctx, lab.Tool(t, "turnutils_stunclient"), "-p", fmt.Sprint(nodePort), node.String())
		if stdout, stderr, exit := runOn(t, home, client); exit != 0 || !strings.Contains(stdout, fmt.Sprintf("reflexive addr: %s:", want)) {
			t.Errorf("want %v, got exit %d, stdout %q, stderr %q", want, exit, stdout, stderr)
		}
	}
}
