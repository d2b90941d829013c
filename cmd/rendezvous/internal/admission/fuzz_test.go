package admission

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tandem/tandem/internal/rendezvous"
)

// FuzzToken signs whatever it is given, so that the claims are read too, and not only the signature.
func FuzzToken(f *testing.F) {
	f.Add(`{"alg":"HS256"}`, `{"exp":99999999999,"game":"g*","identity":""}`)
	f.Add(`{"alg":"HS256"}`, `{"exp":99999999999,"aud":["a"],"nbf":1.5}`)
	f.Add(`{"alg":"none"}`, `{"exp":99999999999}`)
	secret, ours, others := []byte("the backend's secret"), verifiers{}, verifiers{}
	ours.add(secret, "HS256")
	others.add([]byte("another secret"), "HS256")
	f.Fuzz(func(t *testing.T, header, claims string) {
		encode := base64.RawURLEncoding.EncodeToString
		text := encode([]byte(header)) + "." + encode([]byte(claims))
		signed := rendezvous.Applicant{Game: "g", Credential: text + "." + encode(must(jwt.SigningMethodHS256.Sign(text, secret)))}
		if ours.check(signed) == nil && !strings.Contains(strings.ToLower(claims), "exp") && !strings.Contains(claims, `\u`) {
			t.Error("admitted for ever")
		}
		for _, credential := range []string{signed.Credential, text + ".", header} {
			if others.check(rendezvous.Applicant{Game: "g", Credential: credential}) == nil {
				t.Errorf("admitted %q without the key", credential)
			}
		}
	})
}
