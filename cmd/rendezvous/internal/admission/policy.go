package admission

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"

	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
)

// tunnelPrefix begins the game's name in every version of peer tunnel.
const tunnelPrefix = "tandem-tunnel/"

// Policy is an operator's choice of whom to serve.
type Policy struct {
	games     []string
	tunnels   bool
	keys      [][sha256.Size]byte // hashed, so that comparing does not show a key's length
	verifiers verifiers
}

// New reads the public keys that the settings name.
func New(c config.Admission) (*Policy, error) {
	p := &Policy{games: c.Games, tunnels: c.Tunnels, verifiers: verifiers{}}
	for _, key := range c.Keys {
		p.keys = append(p.keys, sha256.Sum256([]byte(key)))
	}
	if c.TokenSecret != "" {
		p.verifiers.add([]byte(c.TokenSecret), "HS256", "HS384", "HS512")
	}
	if c.TokenKey != "" {
		if err := p.verifiers.addFile(c.TokenKey); err != nil {
			return nil, fmt.Errorf("%w: admit.token-key: %w", config.ErrInvalid, err)
		}
	}
	return p, nil
}

// Admit is for rendezvous.NodeConfig. Where there are both keys and tokens, either will do.
func (p *Policy) Admit(a rendezvous.Applicant) error {
	switch {
	case !p.tunnels && strings.HasPrefix(a.Game, tunnelPrefix):
		return signalling.ErrNoTunnels
	case len(p.games) > 0 && !slices.ContainsFunc(p.games, func(pattern string) bool { return matches(pattern, a.Game) }):
		return signalling.ErrWrongGame
	case len(p.keys)+len(p.verifiers) == 0 || p.isKey(a.Credential):
		return nil
	}
	return p.verifiers.check(a)
}

func (p *Policy) isKey(credential string) bool {
	given, found := sha256.Sum256([]byte(credential)), 0
	for _, key := range p.keys {
		found |= subtle.ConstantTimeCompare(given[:], key[:])
	}
	return found == 1
}

func matches(pattern, game string) bool {
	if prefix, open := strings.CutSuffix(pattern, "*"); open {
		return strings.HasPrefix(game, prefix)
	}
	return game == pattern
}
