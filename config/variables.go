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

// aboutAdmission matches the folded name of a variable that would close a node, by the sound of it.
var aboutAdmission = regexp.MustCompile(`^tandem.*(admit|admis|access|auth|allow|secret|token|keys)|^admit(keys?|token|games)`)

// meantBy returns the key whose variable a name is a slip for, or "".
func (t table) meantBy(name string) (key string) {
	name = fold(fmt.Sprintf("%.80s", name))
	keys, admission := []string{"config"}, []string(nil)
	for _, s := range t {
		if keys = append(keys, s.key); strings.HasPrefix(s.key, "admit.") {
			admission = append(admission, s.key)
		}
	}
	least := 3
	for _, k := range keys {
		// Among short words, two edits make another word.
		if d := levenshtein.ComputeDistance(name, fold(variable(k))); d < least && (d < 2 || len(k) > 7) {
			least, key = d, k
		}
	}
	if key == "" && admission != nil && aboutAdmission.MatchString(name) {
		return nearest(strings.TrimPrefix(name, "tandem"), admission)[0]
	}
	return key
}
