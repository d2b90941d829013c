package portmap

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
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

type entry struct {
	NewExternalPort, NewInternalPort, NewLeaseDuration        uint16
	NewInternalClient, NewPortMappingDescription, NewProtocol string
	NewEnabled                                                bool
}

func permanent(external, internal uint16, client, text string) entry {
	return entry{external, internal, 0, client, text, "UDP", true}
}

// quirks are a router's ways.
type quirks struct {
	leaseFault int  // its answer to a lease that is not permanent
	noRenewal  bool // a mapping conflicts with itself
	noLookup   bool
	hangsUp    bool // after it has added a mapping
}

type router struct {
	quirks
	mu      sync.Mutex
	entries []entry
}

func (o *router) list() []entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.entries)
}

func (o *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var q struct {
		Body struct {
			Action struct {
				XMLName xml.Name
				entry
				NewPortMappingIndex int
			} `xml:",any"`
		}
	}
	if xml.NewDecoder(r.Body).Decode(&q) != nil {
		fmt.Fprint(w, description)
		return
	}
	a := q.Body.Action
	answer, code := o.act(a.XMLName.Local, a.entry, a.NewPortMappingIndex)
	if code != 0 {
		w.WriteHeader(http.StatusInternalServerError)
		answer = fmt.Appendf(nil, fault, code)
	}
	fmt.Fprintf(w, envelope, answer)
}

func (o *router) act(action string, e entry, index int) (answer []byte, code int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.IndexFunc(o.entries, func(x entry) bool { return x.NewExternalPort == e.NewExternalPort })
	switch {
	case action == "GetExternalIPAddress":
		answer = []byte("<r><NewExternalIPAddress>192.0.2.1</NewExternalIPAddress></r>")
	case action == "AddPortMapping":
		code = o.add(e, i)
	case action == "GetGenericPortMappingEntry" && index < len(o.entries):
		answer, _ = xml.Marshal(o.entries[index])
	case action == "GetSpecificPortMappingEntry" && o.noLookup:
		code = 401
	case i < 0:
		code = noSuchEntry
	case action == "DeletePortMapping":
		o.entries = slices.Delete(o.entries, i, i+1)
	default:
		answer, _ = xml.Marshal(o.entries[i])
	}
	return answer, code
}

func (o *router) add(e entry, i int) (code int) {
	switch {
	case e.NewLeaseDuration != 0 && o.leaseFault != 0:
		return o.leaseFault
	case i < 0:
		o.entries = append(o.entries, e)
	case o.noRenewal || o.entries[i] != e:
		return portTaken
	}
	if o.hangsUp {
		panic(http.ErrAbortHandler)
	}
	return 0
}

// find serves the router on loopback.
func (o *router) find(t *testing.T) gateway {
	web, ssdp := httptest.NewServer(o), listenOnLoopback(t)
	t.Cleanup(web.Close)
	go func() {
		if _, from, err := ssdp.ReadFromUDP(make([]byte, 512)); err == nil {
			_, _ = ssdp.WriteToUDP([]byte("nonsense"), from)
			_, _ = ssdp.WriteToUDP([]byte("HTTP/1.1 200 OK\r\nLOCATION: "+web.URL+"\r\n\r\n"), from)
		}
	}()
	g, err := findUPnP(t.Context(), loopback, addrOf(ssdp), addrOf(ssdp))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func (o *router) removes(t *testing.T, g gateway, want ...entry) {
	t.Helper()
	if err := g.remove(t.Context(), 7); err != nil || !slices.Equal(o.list(), want) {
		t.Errorf("%+v: left with %v, want %v: %v", o.quirks, o.list(), want, err)
	}
}

var neighbours = permanent(7, 7, "192.168.1.9", label)

func TestUPnPGetsRoundARoutersFaults(t *testing.T) {
	for _, leaseFault := range []int{0, invalidArgs, onlyPermanent} {
		for _, q := range []quirks{{}, {noRenewal: true}, {noRenewal: true, noLookup: true}} {
			q.leaseFault = leaseFault
			o := &router{quirks: q, entries: []entry{neighbours}}
			g := o.find(t)
			for range 3 {
				public, _, err := g.forward(t.Context(), 7)
				list := o.list()
				if err != nil || len(list) != 2 || public.String() != fmt.Sprint("192.0.2.1:", list[1].NewExternalPort) ||
					(list[1].NewLeaseDuration == 0) != (leaseFault != 0) {
					t.Fatalf("%+v: %v by %v: %v", q, public, list, err)
				}
			}
			o.removes(t, g, neighbours)
		}
	}
}

func TestAMappingWhoseAnswerWasLostIsRemoved(t *testing.T) {
	o := &router{quirks: quirks{leaseFault: onlyPermanent, hangsUp: true}}
	g := o.find(t)
	if _, _, err := g.forward(t.Context(), 7); err == nil || len(o.list()) != 1 {
		t.Fatal(o.list(), err)
	}
	o.removes(t, g)
}

func TestAPortThatHasGoneToAnotherIsNotRemoved(t *testing.T) {
	o := new(router)
	g := o.find(t)
	if _, _, err := g.forward(t.Context(), 7); err != nil {
		t.Fatal(err)
	}
	o.mu.Lock()
	o.entries[0] = neighbours
	o.mu.Unlock()
	o.removes(t, g, neighbours)
}

func TestPermanentLeasesOfEarlierRunsAreRemoved(t *testing.T) {
	running, crashed, self := listenOnLoopback(t), listenOnLoopback(t), loopback.String()
	_ = crashed.Close()
	kept := []entry{neighbours, permanent(1, addrOf(running).Port(), self, label), permanent(2, addrOf(crashed).Port(), self, "by hand")}
	left := []entry{permanent(3, addrOf(crashed).Port(), self, label), permanent(4, 7, self, label)}
	o := &router{quirks: quirks{leaseFault: onlyPermanent}, entries: slices.Concat(left, kept)}
	g := o.find(t)
	if _, _, err := g.forward(t.Context(), 7); err != nil {
		t.Fatal(err)
	}
	o.removes(t, g, kept...)
}

func FuzzLocationIn(f *testing.F) {
	f.Add([]byte("HTTP/1.1 200 OK\r\nLOCATION: http://192.0.2.1:5000/root.xml\r\n\r\n"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if location := locationIn(b); location != nil && !strings.Contains(strings.ToLower(string(b)), "location") {
			t.Fatalf("%q names %v", b, location)
		}
	})
}
