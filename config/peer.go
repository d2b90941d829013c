package config

import (
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/signalling"
)

// Peer is the configuration of the peer command. One file can serve all its
// subcommands.
type Peer struct {
	Rendezvous  string // HOST[:PORT][/PEERID], or several parted by commas; empty for none
	Credential  string
	Password    string
	Listen      string   // HOST:PORT; empty for any free port
	Identity    string   // a key file; empty for a fresh key
	STUN        []string // each HOST[:PORT]
	RelayOnly   bool
	NoProbing   bool
	PortMapping bool
	LogLevel    slog.Level
	Emulate     Network
	Demo        Demo
}

// Network is trouble to add to a real network. The zero value adds none.
type Network struct {
	RTT, Jitter time.Duration
	Loss        float64 // 0 to 1
	Line        Line
}

// Line is an emulated uplink. The zero value has no limit.
type Line struct {
	Kind  string        // dsl, hotel-wifi, phone or train; empty for none
	Rate  int           // bytes a second; 0 for the kind's
	Queue time.Duration // 0 for the kind's, or the default
}

// Demo is the match that peer demo plays.
type Demo struct {
	Players     int
	Seconds     float64 // 0 if not set
	RTT, Jitter time.Duration
	Loss        float64 // 0 to 1
	Line        Line
	Topology    string // auto, mesh or host
	Inputs      string // a file; empty for bots
	Record      string // a file; empty for none
}

func (p *Peer) settings() table {
	kind := optional(oneOf(slices.Sorted(maps.Keys(emulate.Named))...))
	rate, queue := optional(numeric(sizeWithin(1<<10, 1<<30))), optional(numeric(delay))
	return table{
		{"rendezvous", "rendezvous", serve | doctor | rooms, "", nodeList{&p.Rendezvous},
			"the node to meet through, as `HOST[:PORT][/PEERID]`, or up to 8; without one, a host runs its own"},
		{"credential", "credential", serve | rooms, "", secret{into(&p.Credential, verbatim)},
			"the access key or `TOKEN` that the node asks for; other users can see a flag, so prefer the variable"},
		{"password", "password", serve, "", secret{into(&p.Password, verbatim)},
			"the `PASSWORD` that a host asks of joiners, or a joiner gives; prefer the variable"},
		{"listen", "listen", serve, "", into(&p.Listen, optional(listenAddress)),
			"the local `HOST:PORT` to listen on; without one, any free port"},
		{"identity", "identity", serve, "", file{&p.Identity},
			"`FILE` with this player's key, created if need be; without one, a fresh key each run"},
		{"stun", "stun", serve | doctor, "", several{&p.STUN, stunAddress, signalling.MaxSTUN},
			"also ask the STUN server at `HOST[:PORT]` for the public address; give up to 4"},
		{"relay-only", "relay-only", serve, "false", toggle{&p.RelayOnly},
			"play only through the node, so that the other players never learn this address"},
		{"no-probing", "no-probing", serve, "false", toggle{&p.NoProbing},
			"never search for a NAT's port with many sockets; some pairs then stay on the relay"},
		{"port-mapping", "port-mapping", serve, "false", toggle{&p.PortMapping},
			"ask the router to forward a port, by PCP, NAT-PMP or UPnP"},
		logLevelSetting(&p.LogLevel),

		{"emulate.rtt", "emulate-rtt", serve, "0", into(&p.Emulate.RTT, numeric(delay)),
			"add this `DURATION` to the round trip, such as 80ms"},
		{"emulate.jitter", "emulate-jitter", serve, "0", into(&p.Emulate.Jitter, numeric(delay)),
			"vary each packet's delay by up to this `DURATION`"},
		{"emulate.loss", "emulate-loss", serve, "0", into(&p.Emulate.Loss, share),
			"lose this `SHARE` of packets, such as 5% or 0.05"},
		{"emulate.link", "emulate-link", serve, "", into(&p.Emulate.Line.Kind, kind),
			"send as over this `KIND` of link: dsl, hotel-wifi, phone or train"},
		{"emulate.rate", "emulate-rate", serve, "", into(&p.Emulate.Line.Rate, rate),
			"send at most this `SIZE` a second, such as 125kB for 1 Mbit/s"},
		{"emulate.queue", "emulate-queue", serve, "", into(&p.Emulate.Line.Queue, queue),
			"drop packets beyond a backlog of this `DURATION`; without it, the link's, or 500ms"},

		{"demo.players", "players", demo, "2", into(&p.Demo.Players, count(1, 16)),
			"`N` players, from 1 to 16"},
		{"demo.seconds", "seconds", demo, "", into(&p.Demo.Seconds, optional(numeric(seconds))),
			"play for `S` seconds; without it, 10, or as long as the inputs last"},
		{"demo.rtt", "rtt", demo, "80ms", into(&p.Demo.RTT, numeric(delay)),
			"the round trip between players, as a `DURATION`"},
		{"demo.jitter", "jitter", demo, "0", into(&p.Demo.Jitter, numeric(delay)),
			"vary each packet's delay by up to this `DURATION`"},
		{"demo.loss", "loss", demo, "0", into(&p.Demo.Loss, share),
			"lose this `SHARE` of packets, such as 5% or 0.05"},
		{"demo.link", "link", demo, "", into(&p.Demo.Line.Kind, kind),
			"send as over this `KIND` of link: dsl, hotel-wifi, phone or train"},
		{"demo.rate", "rate", demo, "", into(&p.Demo.Line.Rate, rate),
			"send at most this `SIZE` a second, such as 125kB for 1 Mbit/s"},
		{"demo.queue", "queue", demo, "", into(&p.Demo.Line.Queue, queue),
			"drop packets beyond a backlog of this `DURATION`; without it, the link's, or 500ms"},
		{"demo.topology", "topology", demo, "auto", into(&p.Demo.Topology, oneOf("auto", "mesh", "host")),
			"the `WAY` that inputs travel: mesh, host (which then serves) or auto"},
		{"demo.inputs", "inputs", demo, "", file{&p.Demo.Inputs},
			"play the recorded inputs in `FILE`, in place of bots"},
		{"demo.record", "record", demo, "", file{&p.Demo.Record},
			"write a replay to `FILE`, which must not exist yet"},
	}
}

// ServeFlags adds the flags of peer serve.
func ServeFlags(flags *pflag.FlagSet) { new(Peer).settings().addFlags(flags, serve) }

// DemoFlags adds the flags of peer demo.
func DemoFlags(flags *pflag.FlagSet) { new(Peer).settings().addFlags(flags, demo) }

// DoctorFlags adds the flags of peer doctor.
func DoctorFlags(flags *pflag.FlagSet) { new(Peer).settings().addFlags(flags, doctor) }

// RoomsFlags adds the flags of peer rooms.
func RoomsFlags(flags *pflag.FlagSet) { new(Peer).settings().addFlags(flags, rooms) }

// LoadPeer reads a peer's settings, given the flags of one of its commands, once
// they have been parsed. Its errors wrap ErrInvalid.
func LoadPeer(flags *pflag.FlagSet) (Peer, error) {
	var p Peer
	l, err := p.settings().load(flags)
	if err != nil {
		return Peer{}, err
	}
	if name := l.blanks["password"]; name != "" && p.Password == "" && flags.Lookup("password") != nil {
		return Peer{}, emptySetting(name, "the room would have no password", "if that is meant, leave it out")
	}
	// A shell that exports TANDEM_LISTEN for a node passes it to the peers that
	// it starts too, and those could never have that port.
	exported := strings.TrimSpace(os.Getenv(variable("listen"))) != "" && !flags.Changed("listen")
	if exported && takenByNode(p.Listen, p.Rendezvous) {
		p.Listen = ""
	}
	return p, nil
}

// takenByNode reports whether the node is evidently on this machine, at the
// address that the peer would listen on.
func takenByNode(listen, node string) bool {
	host, port, _ := net.SplitHostPort(listen)
	first, _, _ := strings.Cut(node, ",")
	a, err := signalling.ParseAddress(first)
	if err != nil || port != strconv.Itoa(int(a.Port)) {
		return false
	}
	ip, _ := netip.ParseAddr(a.Host)
	return ip.IsLoopback() || strings.EqualFold(a.Host, "localhost") || strings.EqualFold(a.Host, host)
}
