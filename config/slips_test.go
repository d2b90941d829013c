package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const goodKey = "0123456789abcdef0123456789abcdef"

// loadNode takes a YAML file's text, a variable or flags, by their looks.
func loadNode(t *testing.T, given ...string) (Node, error) {
	args := []string{"--key=k"}
	for _, text := range given {
		switch name, value, _ := strings.Cut(text, "="); {
		case strings.HasPrefix(text, "--"):
			args = append(args, text)
		case strings.HasPrefix(text, "["):
			args = append(args, "--config", written(t, "n.toml", text))
		case strings.Contains(name, ":"):
			args = append(args, "--config", written(t, "n.yaml", text))
		default:
			t.Setenv(name, value)
		}
	}
	return LoadNode(parsed(t, NodeFlags, args...))
}

func TestASlipNeverOpensTheNode(t *testing.T) {
	for given, cause := range map[string]string{
		"admit: {keys: []}":                        "admit.keys in",
		"admit: {keys: [null]}":                    "empty",
		"admit:\n  keys:\n":                        "empty",
		"admit:\n  token-secret: #" + goodKey:      "quotes",
		"admit: {token-key: ''}":                   "empty",
		"admit: {games: []}":                       "every game",
		"admit:\n  tunnels:\n":                     "tunnels",
		"[admit]\nkeys = []":                       "empty",
		"TANDEM_ADMIT_KEYS=":                       "TANDEM_ADMIT_KEYS is empty",
		"TANDEM_ADMIT_TOKEN_SECRET= ":              "empty",
		"--admit-keys=":                            "--admit-keys is empty",
		"admit:\n  keys: ${PLAYERS_ACCESS_KEY}":    "stands for",
		"admit:\n  keys: $PLAYERS_ACCESS_KEY":      "stands for",
		"--admit-keys=%PLAYERS_ACCESS_KEY%":        "stands for",
		"--admit-keys=$(cat /run/secrets/key)":     "stands for",
		"--admit-keys=<your-access-key-here>":      "stands for",
		"--cluster-key={{ vault_tandem_key }}":     "stands for",
		"TANDEM_ADMIT_KEYS=“" + goodKey + "”":      "quotation marks",
		"TANDEM_ADMIT_KEY=" + goodKey:              "TANDEM_ADMIT_KEYS",
		"tandem_admit_keys=" + goodKey:             "TANDEM_ADMIT_KEYS",
		"TANDEM_ACCESS_KEY=" + goodKey:             "TANDEM_ADMIT_",
		"TANDEM_TOKEN_SECRET=" + goodKey:           "TANDEM_ADMIT_TOKEN_SECRET",
		"ADMIT_KEYS=" + goodKey:                    "TANDEM_ADMIT_KEYS",
		"TANDEM_CLUSTERKEY=" + goodKey:             "TANDEM_CLUSTER_KEY",
		"admit: {everyone: false}":                 "whom to admit",
		"TANDEM_ADMIT_EVERYONE=no":                 "whom to admit",
		"--config=":                                "--config is empty",
		"TANDEM_CONFIG=":                           "TANDEM_CONFIG is empty",
		"TANDEM_KEYS=" + goodKey:                   "write TANDEM_ADMIT_KEYS",
		"TANDEM_ADMIT=" + goodKey:                  "write TANDEM_ADMIT_KEYS",
		"TANDEM_API_KEY=" + goodKey:                "write TANDEM_ADMIT_KEYS",
		"NODE_ADMIT_KEYS=" + goodKey:               "write TANDEM_ADMIT_KEYS",
		"TANDEM_CLUSTER_SECRET=" + goodKey:         "write TANDEM_CLUSTER_KEY",
		"--key=" + goodKey:                         "looks like a secret",
		"--admit-keys=prod-$TANDEM_OLD_KEY":        "stands for",
		"--admit-keys=$tandem_admit_key_prod":      "stands for",
		"admit: {keys: !env PLAYERS_ACCESS_KEY}":   "tag",
		"admit: {keys: [!env PLAYERS_ACCESS_KEY]}": "tag",
		"admit: {everyone: true, token-key: a}":    "keep one",
		"admit: {games: pong chess}":               "one game or several",
		"max: {peers: 6.000}":                      "6000 for thousands",
		"[max]\npeers = 6.000":                     "6000 for thousands",
		"--relay-budget=1.500GB":                   "ambiguous",
	} {
		t.Run("", func(t *testing.T) {
			_, err := loadNode(t, given)
			if refused(t, err, cause); strings.Contains(fmt.Sprint(err), goodKey) {
				t.Errorf("%v repeats the secret", err)
			}
		})
	}
}

func TestAnEmptySettingIsHarmlessOnceTheChoiceIsClear(t *testing.T) {
	for _, other := range []string{"TANDEM_ADMIT_TOKEN_SECRET=" + goodKey, "admit: {keys: " + goodKey + "}", "TANDEM_ADMIT_EVERYONE=true"} {
		t.Run("", func(t *testing.T) {
			if _, err := loadNode(t, "TANDEM_ADMIT_KEYS=", "TANDEM_CREDENTIAL=a", "TANDEM_SERVICE_HOST=b", "TANDEM_PORT=c", other); err != nil {
				t.Errorf("with %s: %v", other, err)
			}
		})
	}
}

func TestGamesAsPeopleListThem(t *testing.T) {
	for text, want := range map[string][]string{
		"pong/1 chess/2":       {"pong/1", "chess/2"},
		"pong/*; chess/2":      {"pong/*", "chess/2"},
		"[pong/1 chess/2]":     {"pong/1", "chess/2"},
		"“pong/1”":             {"pong/1"},
		"[“pong/1”, ‘go/2’]":   {"pong/1", "go/2"},
		"“pong/1” “go/2”":      {"pong/1", "go/2"},
		"Space Wars/1":         {"Space Wars/1"},
		"Space Wars/1 chess/2": {"Space Wars/1", "chess/2"},
		"'[pong/1, go/2]'":     {"pong/1", "go/2"},
		"[Space Wars]":         {"Space Wars"},
		"[“Space Wars”]":       {"Space Wars"},
		"[Space Wars/1]":       {"Space Wars/1"},
	} {
		if n, err := loadNode(t, "admit:\n  games: "+text); err != nil || !slices.Equal(n.Admit.Games, want) {
			t.Errorf("%s: got %q, %v", text, n.Admit.Games, err)
		}
	}
}

func TestNodesAsPeopleListThem(t *testing.T) {
	for _, args := range [][]string{
		{"--rendezvous", "a.example", "--rendezvous", "b.example:1"},
		{"--rendezvous", "“a.example b.example:1”"},
		{"--config", written(t, "p.yaml", "rendezvous:\n  - a.example\n  - “b.example:1”")},
		{"--config", written(t, "p.json", `{"rendezvous": ["a.example", "b.example:1"]}`)},
	} {
		if p, err := LoadPeer(parsed(t, ServeFlags, append(args, "--stun", "c.example", "--stun", "stun:d.example")...)); err != nil || p.Rendezvous != "a.example,b.example:1" {
			t.Errorf("%q: got %q, %v", args, p.Rendezvous, err)
		}
	}
}

func TestAPeersSlips(t *testing.T) {
	for given, cause := range map[string]string{
		"TANDEM_RELAYONLY=1": "TANDEM_RELAY_ONLY", "TANDEM_RENDEZVOOS=a": "TANDEM_RENDEZVOUS", "TANDEM_PASSWORD=": "no password",
		"TANDEM_RELAY=1": "TANDEM_RELAY_ONLY", "TANDEM_PASS=a": "TANDEM_PASSWORD",
	} {
		t.Run(given, func(t *testing.T) {
			name, value, _ := strings.Cut(given, "=")
			t.Setenv(name, value)
			_, err := LoadPeer(parsed(t, ServeFlags))
			refused(t, err, cause)
		})
	}
	_, err := LoadPeer(parsed(t, ServeFlags, "--config", written(t, "p.yaml", "password: open #sesame")))
	refused(t, err, "comment")
}

// Such files have always loaded, so they get a warning and no refusal.
func TestAFileThatSaysNothingOfAdmissionIsNoted(t *testing.T) {
	for _, c := range []struct{ name, text, other, want string }{
		{"n.yaml", "", "", "has no setting"},
		{"n.yaml", "# keys: to come\n", "", "has no setting"},
		{"n.json", "{}", "", "has no setting"},
		{"n.yaml", "listen: :1\nadmit:\n  #keys: to come\n", "", "section admit"},
		{"n.yaml", "Admit: {}", "", "section admit"},
		{"n.toml", "[admit]", "", "section admit"},
		{"n.yaml", "listen: :1\nmax:\n", "", ""},
		{"n.yaml", "admit: {tunnels: false}", "", ""},
		{"n.yaml", "admit:", "--admit-everyone", ""},
		{"n.yaml", "admit:", "--admit-games=pong/*", ""},
		{"n.yaml", "", "--admit-keys=" + goodKey, ""},
	} {
		n, err := loadNode(t, "--config="+written(t, c.name, c.text), cmp.Or(c.other, "--log-level=info"))
		if got := n.Admit.Doubt; err != nil || !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%q %s: got %q, %v", c.text, c.other, got, err)
		}
	}
}
