package admission

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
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

func FuzzKeyFile(f *testing.F) {
	public := must(x509.MarshalPKIXPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public()))
	for _, kind := range []string{"PUBLIC KEY", "RSA PUBLIC KEY", "PRIVATE KEY"} {
		f.Add(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: public}))
	}
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, text []byte) {
		// A file that is accepted and gives no key would leave the node open.
		v := verifiers{}
		if err := v.addPEM(text); err == nil && (len(v) == 0 || v["HS256"] != nil) {
			t.Errorf("accepted with the keys %v", v)
		}
	})
}
