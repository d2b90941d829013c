package config

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// variable names a key's environment variable.
func variable(key string) string {
	return "TANDEM_" + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(key))
}

// isVariable reports whether a name is that of any command's setting. A peer and a node may share a shell.
func isVariable(name string) bool {
	return name == variable("config") ||
		slices.ContainsFunc(slices.Concat(new(Peer).settings(), new(Node).settings()), func(s setting) bool { return name == variable(s.key) })
}

// checkVariables refuses one that is no setting's, and was evidently meant to be.
func (t table) checkVariables() error {
	for _, entry := range os.Environ() {
		name, text, _ := strings.Cut(entry, "=")
		// Windows finds a variable in any case.
		if upper := strings.ToUpper(name); isVariable(upper) && (name == upper || text != "" && os.Getenv(upper) == text) {
			continue
		}
		if meant := t.meantBy(name); meant != "" {
			return fmt.Errorf("the variable %.80q belongs to no setting; write %s, or unset it", name, variable(meant))
		}
	}
	return nil
}

// guards are the settings without which a node or a player is less safe. A variable whose folded name
// sounds like one of them is taken to mean it, however far it is from its spelling.
var guards = []struct {
	key    string
	sounds *regexp.Regexp
}{
	{"cluster.key", regexp.MustCompile(`^tandem(cluster|gossip).*(key|secret)`)},
	{"admit.games", regexp.MustCompile(`^tandem.*games|admitgames`)},
	{"admit.token-secret", regexp.MustCompile(`^tandem.*(secret|token|jwt)|admittoken`)},
	{"admit.keys", regexp.MustCompile(`^tandem.*(admit|admis|access|auth|allow|keys|apikey)|admitkey`)},
	{"relay-only", regexp.MustCompile(`^tandem(only|use|force)?relay(ed)?$`)},
	{"password", regexp.MustCompile(`^tandem(room)?(pass|pwd)`)},
}

// meantBy returns the key whose variable a name is a slip for, or "".
func (t table) meantBy(name string) (key string) {
	name = fold(fmt.Sprintf("%.80s", name))
	keys := []string{"config"}
	for _, s := range t {
		keys = append(keys, s.key)
	}
	for _, guard := range guards {
		if key == "" && slices.Contains(keys, guard.key) && guard.sounds.MatchString(name) {
			key = guard.key
		}
	}
	// TANDEM_KEYS is nearer to the key's file than to the access keys, and that advice would open the node.
	section, _, _ := strings.Cut(key, ".")
	least := 3
	for _, k := range keys {
		d := levenshtein.ComputeDistance(name, fold(variable(k)))
		// Among short words, two edits make another word.
		if strings.HasPrefix(k, section) && d < least && (d < 2 || len(k) > 7) {
			least, key = d, k
		}
	}
	return key
}
