package lab

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/net/dns/dnsmessage"
)

// ServeNames runs a DNS server on the host's loopback, and has the programs that start there later ask
// no other.
func (h *Host) ServeNames(names map[string][]netip.Addr) {
	h.t.Helper()
	conn := h.listen(netip.MustParseAddrPort("127.0.0.1:53"))
	go func() {
		for buf := make([]byte, frameRoom); ; {
			size, from, err := conn.ReadFromUDPAddrPort(buf)
			if err != nil {
				return
			}
			_, _ = conn.WriteToUDPAddrPort(answer(names, buf[:size]), from)
		}
	}()
	h.overlay(map[string]string{"/etc/resolv.conf": "nameserver 127.0.0.1\n", "/etc/nsswitch.conf": "hosts: dns\n"})
}

func answer(names map[string][]netip.Addr, query []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil || len(m.Questions) != 1 {
		return nil
	}
	q := m.Questions[0]
	m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
	header := dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}
	for _, ip := range names[strings.TrimSuffix(q.Name.String(), ".")] {
		switch {
		case ip.Is4() && q.Type == dnsmessage.TypeA:
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: ip.As4()}})
		case ip.Is6() && q.Type == dnsmessage.TypeAAAA:
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: ip.As16()}})
		}
	}
	packed, _ := m.Pack() // it is made of what was unpacked
	return packed
}

// overlay gives files other contents, for the namespace's thread and its programs alone.
func (n *namespace) overlay(files map[string]string) {
	n.t.Helper()
	dir := n.t.TempDir()
	n.must(func() error { return os.NewSyscallError("unshare", syscall.Unshare(syscall.CLONE_NEWNS)) })
	n.must(func() error {
		return os.NewSyscallError("mount", syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	})
	for path, text := range files {
		ours := filepath.Join(dir, filepath.Base(path))
		n.must(func() error { return os.WriteFile(ours, []byte(text), 0o600) })
		n.must(func() error {
			return os.NewSyscallError(fmt.Sprint("mount ", path), syscall.Mount(ours, path, "", syscall.MS_BIND, ""))
		})
	}
}

// listen opens a UDP socket in the namespace, until the test ends.
func (n *namespace) listen(at netip.AddrPort) (conn *net.UDPConn) {
	n.t.Helper()
	n.must(func() (err error) {
		conn, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(at))
		return err
	})
	n.t.Cleanup(func() { _ = conn.Close() })
	return conn
}
