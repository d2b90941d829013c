package cluster

import (
	"bytes"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/hashicorp/memberlist"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/vector"
)

func TestOnlyNodesThatShareAVersionAreSiblings(t *testing.T) {
	var log bytes.Buffer
	r := newRoster("self", signalling.Address{Host: "self.example", Port: 1}, slog.New(slog.NewTextHandler(&log, nil)))
	for port, meta := range []string{
		string(r.card()),
		`{"versions":[1,2],"address":"b.example:1","started":1,"region":{"near":"eu"}}`,
		`{"address":{"host":"c.example"},"versions":[2,3]}`,
	} {
		name := []string{"self", "b", "c"}[port]
		r.NotifyJoin(&memberlist.Node{Name: name, Addr: net.IPv4(127, 0, 0, 1), Port: uint16(port), Meta: []byte(meta)})
	}
	if got := r.Siblings(); len(got) != 1 || got[0].Host != "b.example" {
		t.Errorf("the siblings are %v", got)
	}
	if text := log.String(); strings.Count(text, "WARN") != 1 || !strings.Contains(text, `theirs="versions 2, 3" ours="version 1"`) {
		t.Errorf("the log is %s", text)
	}
}

func TestVectors(t *testing.T) {
	vector.JSON(t, "card", card{[]int{1}, "a.example:7654", 5, true})
	vector.JSON(t, "envelope: a question", envelope{1, "A", "B", netip.MustParseAddrPort("192.0.2.1:7946"), []byte(`{"locate":5}`)})
	vector.JSON(t, "envelope: an answer", envelope{Number: 1, From: "B", To: "A", Body: []byte("{}")})
}
