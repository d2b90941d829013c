package doctor

import (
	"cmp"
	"fmt"
	"strings"
)

// NAT is how a router maps this machine's sockets to public addresses.
type NAT string

// The kinds of NAT.
const (
	NoNAT      NAT = "none"
	Cone       NAT = "cone"      // a socket has one public address
	Symmetric  NAT = "symmetric" // it has one for each destination
	UnknownNAT NAT = "unknown"
)

// Report is what Examine found.
type Report struct {
	Node          string   `json:"node"`
	UDP           bool     `json:"udp"`
	TCP           bool     `json:"tcp"`
	PublicAddress string   `json:"public_address"` // by UDP; empty if unknown
	NAT           NAT      `json:"nat"`
	IPv6          bool     `json:"ipv6"`     // this machine has a global address, or was answered over IPv6
	NAT64         string   `json:"nat64"`    // the prefix at which a network without IPv4 offers it; empty if there is none
	RTTMS         float64  `json:"rtt_ms"`   // the shortest to the node, by the way that a match would take; 0 if there is none
	Versions      []int    `json:"versions"` // of the rendezvous protocol, that the node speaks; nil if it has not said
	Advice        []string `json:"advice"`

	silent   []string // STUN servers that gave no answer
	onlySTUN bool     // something at the node's address answers STUN, and nothing else
	noIPv4   bool     // the node has only IPv4, and this machine no way to it
	nearby   bool     // PublicAddress is private, so it was seen from inside
}

func (r *Report) advise() {
	say := func(sentences string) { r.Advice = append(r.Advice, sentences) }
	switch {
	case r.Mismatch() != nil:
		say(fmt.Sprintf("You cannot play, since %v.", r.Mismatch()))
		return
	case !r.UDP && !r.TCP && r.onlySTUN:
		say("That address is a STUN server's, and not a Tandem node's. Check the port.")
	case !r.UDP && !r.TCP && r.noIPv4:
		say("The node has only IPv4, and this network only IPv6. If the network has NAT64, use its own DNS server, which tells where that is. Otherwise the node needs an IPv6 address.")
	case !r.UDP && !r.TCP:
		say("The node does not answer, so you cannot play through it. Check the address, that `rendezvous` runs there, and that its firewall lets in both UDP and TCP on that port.")
	case !r.UDP && r.PublicAddress != "":
		say("UDP reaches a STUN server but not the node, so matches will be relayed over TCP. Ask the node's operator to open its port for UDP.")
	case !r.UDP:
		say("UDP is blocked, by this network or at the node. Matches will be relayed over TCP, where a lost packet holds up the next ones. Allow outgoing UDP, or try another network.")
	default:
		if !r.TCP {
			say("The node does not answer on TCP. You can play, but if its firewall is the cause, players whose networks block UDP cannot.")
		}
		say(r.outlook())
	}
	if r.UDP && r.IPv6 && r.NAT != NoNAT {
		say("With players who also have IPv6, expect a direct path whatever the NAT.")
	}
	if r.NAT64 != "" {
		say(fmt.Sprintf("This network has only IPv6. IPv4 addresses are reached through its NAT64, at %s.", r.NAT64))
	}
	for _, server := range r.silent {
		say(fmt.Sprintf("The STUN server %s does not answer. Check its address, or try another.", server))
	}
}

func (r *Report) outlook() string {
	switch {
	case r.NAT == NoNAT && r.nearby:
		return "The node is on your own network: expect direct paths to the players there. To learn about the way to the internet, name a node or a --stun server outside."
	case r.NAT == NoNAT:
		return "There is no NAT. Expect a direct path to every player who has UDP, unless a firewall here forbids it."
	case r.NAT == Cone:
		return "Your router keeps one public port for all destinations. Expect a direct path to nearly every player who has UDP."
	case r.NAT == Symmetric:
		return "Your router takes a new public port for each destination. Expect the relay with players whose routers do the same, and a direct path to most others. --port-mapping may help, if the router has UPnP, NAT-PMP or PCP."
	}
	return "You can play. The kind of NAT cannot be told from one STUN address: add --stun HOST:PORT with a server on another machine than the node."
}

// String lays the report out for a person.
func (r Report) String() string {
	either := func(is bool, yes, no string) string {
		if is {
			return yes
		}
		return no
	}
	var b strings.Builder
	for _, row := range [][2]string{
		{"Node", r.Node},
		{"UDP", either(r.UDP, "answers", "no answer")},
		{"TCP", either(r.TCP, "answers", "no answer")},
		{"Round trip", either(r.UDP || r.TCP, fmt.Sprintf("%.1f ms", r.RTTMS), "unknown")},
		{"Public address", cmp.Or(r.PublicAddress, "unknown")},
		{"NAT", string(r.NAT)},
		{"IPv6", either(r.IPv6, "yes", "no")},
	} {
		fmt.Fprintf(&b, "%-16s%s\n", row[0], row[1])
	}
	for _, advice := range r.Advice {
		fmt.Fprintf(&b, "\n%s\n", wrap(advice))
	}
	return b.String()
}

func wrap(text string) string {
	const width = 79
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}
