package portmap

import (
	"bufio"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/huin/goupnp"
	igd "github.com/huin/goupnp/dcps/internetgateway2"
)

// goupnp's own search waits two seconds whatever it hears, fetches any URL that
// any device names, and writes to the standard logger. So it takes over only
// once the router's description is in hand.
const (
	// searchRequest finds a device of version 2 as well.
	searchRequest = "M-SEARCH * HTTP/1.1\r\nHOST: 239.255.255.250:1900\r\nMAN: \"ssdp:discover\"\r\nMX: 1\r\n" +
		"ST: urn:schemas-upnp-org:device:InternetGatewayDevice:1\r\n\r\n"
	// searchTimeout is the second that MX lets a router wait, and time to describe itself.
	searchTimeout = 3 * time.Second
	// maxAnswer is a hundred times a usual description.
	maxAnswer = 512 << 10
)

var ssdpGroup = netip.MustParseAddrPort("239.255.255.250:1900")

// findUPnP asks both the router and the group, as some routers heed only one.
func findUPnP(ctx context.Context, self netip.Addr, router, group netip.AddrPort) (gateway, error) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	location, err := search(ctx, self, router, group)
	if err != nil {
		return nil, err
	}
	client := clientFor(router.Addr())
	root, err := describe(ctx, client, location)
	if err != nil {
		return nil, quoted(err)
	}
	// A router may list a connection that it does not use, and that has no address.
	for _, c := range connections(root, location, client) {
		text, _ := c.GetExternalIPAddressCtx(ctx)
		if ip, _ := netip.ParseAddr(text); ip.IsGlobalUnicast() {
			return &upnp{connection: c, self: self, seconds: uint32(lease.Seconds())}, nil
		}
	}
	return nil, errors.New("it has no connection with a public address")
}

func search(ctx context.Context, self netip.Addr, router, group netip.AddrPort) (*url.URL, error) {
	conn, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(self, 0)))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for _, to := range []netip.AddrPort{router, group, group} { // Wi-Fi does not repeat a lost multicast
		_, _ = conn.WriteToUDPAddrPort([]byte(searchRequest), to)
	}
	for buf := make([]byte, 2048); ctx.Err() == nil; {
		if n, from, err := conn.ReadFromUDPAddrPort(buf); err == nil && from.Addr() == router.Addr() {
			if location := locationIn(buf[:n]); location != nil {
				return location, nil
			}
		}
	}
	return nil, errNoAnswer
}

// locationIn returns nil for anything but an answer to a search.
func locationIn(datagram []byte) *url.URL {
	answer, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(datagram)), nil)
	if err != nil || answer.StatusCode != http.StatusOK {
		return nil
	}
	location, _ := answer.Location()
	return location
}

// clientFor reaches the router alone, whichever host a URL names, and by no proxy.
func clientFor(router netip.Addr) *http.Client {
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true, DisableCompression: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address)
			conn, err := (&net.Dialer{Timeout: searchTimeout}).DialContext(ctx, network, net.JoinHostPort(router.String(), port))
			if err != nil {
				return nil, err
			}
			return boundedConn{conn, io.LimitReader(conn, maxAnswer)}, nil
		},
	}}
}

type boundedConn struct {
	net.Conn
	limited io.Reader
}

func (c boundedConn) Read(b []byte) (int, error) { return c.limited.Read(b) }

func describe(ctx context.Context, client *http.Client, location *url.URL) (*goupnp.RootDevice, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, err
	}
	answer, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	decoder := xml.NewDecoder(answer.Body)
	decoder.DefaultSpace = goupnp.DeviceXMLNamespace
	// The parts that matter are ASCII, whatever encoding is declared.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	root := new(goupnp.RootDevice)
	if err := decoder.Decode(root); err != nil {
		return nil, err
	}
	base, err := location.Parse(root.URLBaseStr)
	if err != nil {
		return nil, err
	}
	root.SetURLBase(base)
	return root, nil
}

func connections(root *goupnp.RootDevice, location *url.URL, client *http.Client) (all []connection) {
	add := func(c connection, service goupnp.ServiceClient) {
		service.SOAPClient.HTTPClient = http.Client{Transport: client.Transport, Timeout: requestTimeout}
		all = append(all, c)
	}
	// Each fails only if the device has no such service.
	ip2, _ := igd.NewWANIPConnection2ClientsFromRootDevice(root, location)
	ip1, _ := igd.NewWANIPConnection1ClientsFromRootDevice(root, location)
	ppp, _ := igd.NewWANPPPConnection1ClientsFromRootDevice(root, location)
	for _, c := range ip2 {
		add(c, c.ServiceClient)
	}
	for _, c := range ip1 {
		add(c, c.ServiceClient)
	}
	for _, c := range ppp {
		add(c, c.ServiceClient)
	}
	return all
}
