package main

import (
	"net/netip"
	"regexp"
	"testing"

	"github.com/tandem/tandem/internal/code"
)

func TestEachLinkIsAlsoAnInvitation(t *testing.T) {
	const room = "K7QX-M2PA-9TRD-4HWN-C8YE"
	for public, want := range map[string][2]string{
		"home.example":      {"home.example:81", "home.example:9000"},
		"home.example:7000": {"home.example:81", "home.example:7000"},
		"[2001:db8::1]":     {"[2001:db8::1]:81", "[2001:db8::1]:9000"},
	} {
		a := addresses{netip.MustParseAddrPort("192.168.1.20:9000"), netip.MustParseAddrPort("192.168.1.20:81"), public}
		links := regexp.MustCompile(`http://([^/]+)/#[^\s"]+`).FindAllStringSubmatch(a.announcement(room), -1)
		for i, want := range [][2]string{{"192.168.1.20:81", "192.168.1.20:9000"}, want} {
			found, err := code.Find(links[i][0])
			if err != nil || links[i][1] != want[0] || found.String() != room+"@"+want[1] {
				t.Errorf("%s reads as %v, %v", links[i][0], found, err)
			}
		}
	}
}
