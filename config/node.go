package config

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/tandem/tandem/internal/directory"
)

// DefaultAdmin is where a node offers its metrics, unless another program is there.
const DefaultAdmin = "127.0.0.1:9654"

// DefaultPageListen is where the arena's page is served, if it is.
const DefaultPageListen = ":7680"

// AdminOff is the Node.Admin that opens no admin port.
const AdminOff = "off"

// Node is the configuration of the rendezvous command.
type Node struct {
	Listen        string // HOST:PORT
	PublicAddress string // HOST:PORT, or empty
	Key           string // a file, never empty
	Admin         string // HOST:PORT or AdminOff; empty for DefaultAdmin if that is free
	AdminNames    []string
	DrainTimeout  time.Duration
	LogLevel      slog.Level
	LogFormat     string // text or json

	Page       string // a folder; empty to serve no page
	PageListen string // HOST:PORT; empty for DefaultPageListen

	Limits      Limits
	RelayBudget uint64 // bytes a month; 0 for no limit
	Admit       Admission

	ClusterListen    string   // HOST:PORT; empty for a lone node
	ClusterJoin      []string // each HOST[:PORT]
	ClusterKey       string   // a secret
	ClusterAdvertise string   // HOST[:PORT], or empty
}

// Limits bound what a node takes on. An address is an IPv4 address or an IPv6 /64.
type Limits struct {
	Peers, PeersPerAddress int // connections
	Rooms, RoomsPerAddress int
	GuessesPerMinute       int // wrong codes, from one address
	MessageBytes           int // of a request
	RelayRate              int // bytes a second, from one peer
}

// Admission says whom a node serves.
type Admission struct {
	Everyone    bool     // no credential was meant, whatever the signs
	Games       []string // each may end in *; empty for all
	Tunnels     bool
	Keys        []string // secrets
	TokenSecret string
	TokenKey    string // a file, or empty
	// Doubt, unless it is empty, is a reason to think that a node which serves everyone was not meant to.
	Doubt string
}

func (n *Node) settings() table {
	limits, usual := &n.Limits, directory.DefaultLimits
	positive := count(1, 10_000_000)
	return table{
		{"listen", "listen", node, ":7654", into(&n.Listen, listenAddress),
			"the local `HOST:PORT` to listen on; without HOST, every address"},
		{"public-address", "public-address", node, "", into(&n.PublicAddress, optional(publicAddress)),
			"the `HOST:PORT` at which players reach this node, to print and to tell its cluster"},
		{"key", "key", node, "", file{&n.Key},
			"`FILE` with the node's key, created if need be; without one, tandem/node.key in the user's configuration folder"},
		{"admin", "admin", node, "", into(&n.Admin, optional(adminAddress)),
			"the local `HOST:PORT` for metrics and health, or off; without one, " + DefaultAdmin + " if that is free"},
		{"admin-names", "admin-names", node, "", several{&n.AdminNames, adminName, maxEntries},
			"also answer on the admin port when it is asked for by this host `NAME`; give any number"},
		{"page", "page", node, "", file{&n.Page},
			"serve the arena's page from this `FOLDER`, such as page in a release; without one, serve none"},
		{"page-listen", "page-listen", node, "", into(&n.PageListen, optional(listenAddress)),
			"the local `HOST:PORT` at which to serve the page, by HTTP; without one, " + DefaultPageListen},
		{"drain-timeout", "drain-timeout", node, "4s", into(&n.DrainTimeout, numeric(patience)),
			"after SIGTERM, wait up to this `TIME` for rooms to end or move"},
		logLevelSetting(&n.LogLevel),
		{"log-format", "log-format", node, "text", into(&n.LogFormat, oneOf("text", "json")),
			"the `FORMAT` of logs: text or json"},

		{"max.peers", "max-peers", node, strconv.Itoa(usual.Peers), into(&limits.Peers, positive),
			"at most `N` connections in all"},
		{"max.peers-per-address", "max-peers-per-address", node, strconv.Itoa(usual.PeersPerAddress), into(&limits.PeersPerAddress, positive),
			"at most `N` connections from one address"},
		{"max.rooms", "max-rooms", node, strconv.Itoa(usual.Rooms), into(&limits.Rooms, positive),
			"at most `N` rooms in all"},
		{"max.rooms-per-address", "max-rooms-per-address", node, strconv.Itoa(usual.RoomsPerAddress), into(&limits.RoomsPerAddress, positive),
			"at most `N` rooms opened from one address"},
		{"max.guesses-per-minute", "max-guesses-per-minute", node, strconv.Itoa(usual.GuessesPerMinute), into(&limits.GuessesPerMinute, positive),
			"at most `N` wrong codes a minute from one address, and three minutes' worth at once"},
		{"max.message", "max-message", node, sizeText(usual.MessageBytes), into(&limits.MessageBytes, numeric(sizeWithin(leastMessage, mostMessage))),
			"the `SIZE` of the longest request"},

		{"relay.rate", "relay-rate", node, sizeText(usual.RelayRate), into(&limits.RelayRate, numeric(sizeWithin(leastRate, mostRate))),
			"relay at most this `SIZE` a second from one peer"},
		{"relay.budget", "relay-budget", node, unlimited, into(&n.RelayBudget, numeric(budget)),
			"relay at most this `SIZE` a calendar month, such as 1TB; past it, only direct matches work"},

		{"admit.everyone", "admit-everyone", node, "false", toggle{&n.Admit.Everyone},
			"ask for no key or token, though a setting for one is given and empty"},
		{"admit.games", "admit-games", node, "", names{&n.Admit.Games, gamePatterns},
			"serve only the game with this `NAME`, or several; a last * stands for any ending, as in pong/*"},
		{"admit.tunnels", "admit-tunnels", node, "true", toggle{&n.Admit.Tunnels},
			"serve peer tunnel"},
		{"admit.keys", "admit-keys", node, "", secret{names{&n.Admit.Keys, accessKey}},
			"admit holders of this access `KEY`, or of any of several; other users can see a flag, so prefer the variable"},
		{"admit.token-secret", "admit-token-secret", node, "", secret{into(&n.Admit.TokenSecret, optional(tokenSecret))},
			"admit holders of a JWT signed with this `SECRET`; prefer the variable"},
		{"admit.token-key", "admit-token-key", node, "", file{&n.Admit.TokenKey},
			"admit holders of a JWT that a public key in this PEM `FILE` verifies"},

		{"cluster.listen", "cluster-listen", node, "", into(&n.ClusterListen, optional(listenAddress)),
			"the local `HOST:PORT` at which to talk with other nodes; without one, the node is alone"},
		{"cluster.join", "cluster-join", node, "", several{&n.ClusterJoin, siblingAddress, maxEntries},
			"join the cluster of the node whose cluster-listen is at `HOST:PORT`; give any number"},
		{"cluster.key", "cluster-key", node, "", secret{into(&n.ClusterKey, verbatim)},
			"the `SECRET` that the nodes of a cluster share; prefer the variable"},
		{"cluster.advertise", "cluster-advertise", node, "", into(&n.ClusterAdvertise, optional(advertisedAddress)),
			"the `HOST:PORT` at which other nodes reach cluster-listen, if it is another"},
	}
}

// check refuses to serve everyone if a setting that would close the node was given with nothing in it.
// That is what an unset shell variable leaves, or a secret that begins with # in YAML.
func (a Admission) check(l layers) error {
	blanks := l.blanks
	closed := a.asksForCredential()
	blank := cmp.Or(blanks["admit.keys"], blanks["admit.token-secret"], blanks["admit.token-key"], blanks["config"])
	switch {
	case closed && a.Everyone:
		return fmt.Errorf("%w: admit.everyone is set beside a key or a token's key; keep one", ErrInvalid)
	case !closed && !a.Everyone && blank != "":
		return emptySetting(blank, "the node would serve everyone", "if that is meant, set "+variable("admit.everyone")+"=true")
	case !closed && !a.Everyone && l.GetString("admit.everyone") != "":
		return fmt.Errorf("%w: admit.everyone is false, and nothing says whom to admit; set admit.keys, admit.token-secret or admit.token-key", ErrInvalid)
	case len(a.Games) == 0 && blanks["admit.games"] != "":
		return emptySetting(blanks["admit.games"], "the node would serve every game", "if that is meant, leave it out")
	case a.Tunnels && blanks["admit.tunnels"] != "":
		return emptySetting(blanks["admit.tunnels"], "the node would serve tunnels", "if that is meant, leave it out")
	}
	return nil
}

// doubt returns the Doubt. An empty file or section has always loaded, so it cannot be refused.
func (a Admission) doubt(l layers) string {
	switch {
	case a.asksForCredential() || a.Everyone || len(a.Games) > 0 || l.file == "":
		return ""
	case slices.Contains(l.contents.sections, "admit") && !l.IsSet("admit.tunnels"):
		return fmt.Sprintf("the section admit in %q is empty", l.file)
	case len(l.contents.values) == 0:
		return fmt.Sprintf("%q has no setting in it", l.file)
	}
	return ""
}

func (a Admission) asksForCredential() bool {
	return len(a.Keys) > 0 || a.TokenSecret != "" || a.TokenKey != ""
}

func emptySetting(name, outcome, otherwise string) error {
	return fmt.Errorf("%w: %s is empty, so %s; fill it in (YAML needs quotes round a value with #) or, %s", ErrInvalid, name, outcome, otherwise)
}

var hexSecret = regexp.MustCompile(`^[[:xdigit:]]{32,}$`)

// NodeFlags adds the flags of rendezvous.
func NodeFlags(flags *pflag.FlagSet) { new(Node).settings().addFlags(flags, node) }

// LoadNode reads a node's settings, given flags from NodeFlags that have been
// parsed. Its errors wrap ErrInvalid.
func LoadNode(flags *pflag.FlagSet) (Node, error) {
	var n Node
	l, err := n.settings().load(flags)
	if err == nil {
		err = n.Admit.check(l)
	}
	if err != nil {
		return Node{}, err
	}
	n.Admit.Doubt = n.Admit.doubt(l)
	if _, missing := os.Stat(n.Key); missing != nil && hexSecret.MatchString(filepath.Base(n.Key)) {
		return Node{}, fmt.Errorf("%w: key names the file with the node's identity, and has been given what looks like a secret; access keys go in admit.keys", ErrInvalid)
	}
	if n.Key == "" {
		dir, err := os.UserConfigDir()
		if err != nil {
			return Node{}, fmt.Errorf("%w: nowhere to keep the node's key (%w); give --key FILE or %s",
				ErrInvalid, err, variable("key"))
		}
		n.Key = filepath.Join(dir, "tandem", "node.key")
	}
	return n, nil
}
