package portmap

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/huin/goupnp"
)

// page answers every request with its bytes.
type page []byte

func (p page) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(p))}, nil
}

// Whatever URLs a router's description has, its services are called through our own client.
func FuzzDescription(f *testing.F) {
	f.Add([]byte(`<root><URLBase>http://other.example/</URLBase><device><deviceList><device><serviceList><service>
		<serviceType>urn:schemas-upnp-org:service:WANIPConnection:1</serviceType><controlURL>/control</controlURL>
		</service></serviceList></device></deviceList></device></root>`))
	f.Fuzz(func(t *testing.T, description []byte) {
		client, location := &http.Client{Transport: page(description)}, &url.URL{Scheme: "http", Host: "router.example"}
		root, err := describe(t.Context(), client, location)
		if err != nil {
			return
		}
		for _, c := range connections(root, location, client) {
			service, _ := c.(interface{ GetServiceClient() *goupnp.ServiceClient })
			if _, ours := service.GetServiceClient().SOAPClient.HTTPClient.Transport.(page); !ours {
				t.Fatal("a service has a client of its own")
			}
			_, _ = c.GetExternalIPAddressCtx(t.Context()) // its answer is the same bytes
		}
	})
}
