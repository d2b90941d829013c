package portmap

import (
	"encoding/xml"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
)

const (
	description = `<root xmlns="urn:schemas-upnp-org:device-1-0"><device><serviceList><service>
<serviceType>urn:schemas-upnp-org:service:WANIPConnection:1</serviceType><controlURL>/control</controlURL>
</service></serviceList></device></root>`
	envelope = `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>%s</s:Body></s:Envelope>`
	fault    = `<s:Fault><detail><UPnPError><errorCode>%d</errorCode></UPnPError></detail></s:Fault>`
)

// oldRouter grants only permanent mappings, and has given port 7 to someone else.
type oldRouter struct{ mapped sync.Map }

func (o *oldRouter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var q struct {
		Body struct {
			Action struct {
				XMLName                           xml.Name
				NewExternalPort, NewLeaseDuration uint16
				NewInternalClient                 string
			} `xml:",any"`
		}
	}
	if xml.NewDecoder(r.Body).Decode(&q) != nil {
		fmt.Fprint(w, description)
		return
	}
	answer := "<r><NewExternalIPAddress>192.0.2.1</NewExternalIPAddress></r>"
	switch a := q.Body.Action; {
	case a.NewLeaseDuration != 0:
		answer = fmt.Sprintf(fault, onlyPermanent)
	case a.NewExternalPort == 7:
		answer = fmt.Sprintf(fault, portTaken)
	case a.XMLName.Local == "AddPortMapping":
		o.mapped.Store(a.NewExternalPort, a.NewInternalClient)
	case a.XMLName.Local == "DeletePortMapping":
		o.mapped.Delete(a.NewExternalPort)
	}
	if strings.Contains(answer, "Fault") {
		w.WriteHeader(http.StatusInternalServerError)
	}
	fmt.Fprintf(w, envelope, answer)
}

func TestUPnPGetsRoundAnOldRoutersFaults(t *testing.T) {
	router := new(oldRouter)
	web := httptest.NewServer(router)
	defer web.Close()
	self := netip.MustParseAddr("127.0.0.1")
	ssdp, err := net.ListenUDP("udp4", &net.UDPAddr{IP: self.AsSlice()})
	if err != nil {
		t.Fatal(err)
	}
	defer ssdp.Close()
	go func() {
		if _, from, err := ssdp.ReadFromUDP(make([]byte, 512)); err == nil {
			_, _ = ssdp.WriteToUDP([]byte("nonsense"), from)
			_, _ = ssdp.WriteToUDP([]byte("HTTP/1.1 200 OK\r\nLOCATION: "+web.URL+"\r\n\r\n"), from)
		}
	}()
	at := netip.MustParseAddrPort(ssdp.LocalAddr().String())
	g, err := findUPnP(t.Context(), self, at, at)
	if err != nil {
		t.Fatal(err)
	}
	public, _, err := g.forward(t.Context(), 7)
	if to, _ := router.mapped.Load(public.Port()); err != nil || public.Addr().String() != "192.0.2.1" || to != "127.0.0.1" {
		t.Fatalf("%v leads to %v: %v", public, to, err)
	}
	if again, _, err := g.forward(t.Context(), 7); again != public {
		t.Errorf("renewed as %v: %v", again, err)
	}
	err = g.remove(t.Context(), 7)
	if _, left := router.mapped.Load(public.Port()); left || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func FuzzLocationIn(f *testing.F) {
	f.Add([]byte("HTTP/1.1 200 OK\r\nLOCATION: http://192.0.2.1:5000/root.xml\r\n\r\n"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if location := locationIn(b); location != nil && !strings.Contains(strings.ToLower(string(b)), "location") {
			t.Fatalf("%q names %v", b, location)
		}
	})
}
