package admission

import (
	"encoding/base64"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tandem/tandem/internal/link"
	"github.com/tandem/tandem/internal/rendezvous"
)

// leeway lets a token be used at once though the backend's clock is a little ahead.
const leeway = 5 * time.Second

var parser = jwt.NewParser(jwt.WithExpirationRequired(), jwt.WithLeeway(leeway))

// claims has pointers, so that a claim left empty by mistake admits nobody rather than everybody.
type claims struct {
	jwt.RegisteredClaims
	Game     *string `json:"game"`
	Identity *string `json:"identity"`
}

// verifiers holds the keys by algorithm. A key's type decides its algorithms, so a token cannot
// have a public key taken for a shared secret, or ask for no signature at all.
type verifiers map[string][]jwt.VerificationKey

func (v verifiers) add(key jwt.VerificationKey, algorithms ...string) {
	for _, name := range algorithms {
		v[name] = append(v[name], key)
	}
}

func (v verifiers) keysFor(t *jwt.Token) (any, error) {
	if keys := v[t.Method.Alg()]; len(keys) > 0 {
		return jwt.VerificationKeySet{Keys: keys}, nil
	}
	return nil, jwt.ErrTokenUnverifiable
}

// check drops the library's errors, which may quote the token. The library looks at the
// time only once the signature holds.
func (v verifiers) check(a rendezvous.Applicant) error {
	var c claims
	_, err := parser.ParseWithClaims(a.Credential, &c, v.keysFor)
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return rendezvous.ErrExpired
	case err != nil, c.Game != nil && !matches(*c.Game, a.Game), c.Identity != nil && !names(*c.Identity, a.Identity):
		return rendezvous.ErrNotAdmitted
	}
	return nil
}

// names takes the public key in base64, which a game in any language can write, or its peer ID.
func names(claim string, id link.Identity) bool {
	return claim == base64.StdEncoding.EncodeToString(id[:]) || claim == id.String()
}
