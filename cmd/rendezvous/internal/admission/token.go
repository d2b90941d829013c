package admission

import (
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// leeway lets a token be used at once though the backend's clock is a little ahead.
const leeway = 5 * time.Second

var parser = jwt.NewParser(jwt.WithExpirationRequired(), jwt.WithLeeway(leeway))

// admits holds a claim that narrows whom a token admits to a test. One that is null, empty or no string is
// a backend's slip, and admits nobody.
func admits(claims jwt.MapClaims, name string, test func(claim string) bool) bool {
	claim, binds := claims[name]
	text, _ := claim.(string)
	return !binds || text != "" && test(text)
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

// check names the cause of a refusal, for the node's log, in its own words: the library's errors may quote the token.
// The library looks at the time only once the signature holds.
func (v verifiers) check(a rendezvous.Applicant) error {
	c := jwt.MapClaims{}
	_, err := parser.ParseWithClaims(a.Credential, c, v.keysFor)
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return signalling.ErrExpired
	case a.Credential == "":
		return notAdmitted("the peer has shown no credential")
	case errors.Is(err, jwt.ErrTokenMalformed):
		return notAdmitted("the credential is none of admit.keys, and no JWT")
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		return notAdmitted("the token has no exp, or its nbf has not come")
	case err != nil:
		return notAdmitted("neither admit.token-secret nor admit.token-key verifies the token")
	case !admits(c, "game", func(game string) bool { return matches(game, a.Game) }):
		return notAdmitted("the token is for another game")
	case !admits(c, "identity", func(identity string) bool { return names(identity, a.Identity) }):
		return notAdmitted("the token is for another identity")
	}
	return nil
}

// notAdmitted adds a cause that stays on the node, since a peer is sent only the error's reason.
func notAdmitted(cause string) error {
	return fmt.Errorf("%w (%s)", signalling.ErrNotAdmitted, cause)
}

// Sign makes a token that a node with this secret admits until it expires. An empty game stands for all.
func Sign(secret, game string, expires time.Time) (string, error) {
	claims := jwt.MapClaims{"exp": expires.Unix()}
	if game != "" {
		claims["game"] = game
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
}

// names takes the public key in base64, which a game in any language can write, or its peer ID.
func names(claim string, id wire.Identity) bool {
	return claim == base64.StdEncoding.EncodeToString(id[:]) || claim == id.String()
}

// Expiry is for rendezvous.NodeConfig. It is zero for all but a token.
func (p *Policy) Expiry(credential string) time.Time {
	c := jwt.MapClaims{}
	_, _, _ = parser.ParseUnverified(credential, c) // what is no token has no claims
	if at, _ := c.GetExpirationTime(); at != nil && len(p.verifiers) > 0 {
		return at.Time
	}
	return time.Time{}
}
