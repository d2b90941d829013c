package admission

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

const secret = "a secret that only these tests ever use"

var player = wire.Identity{1}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func expect(t *testing.T, p *Policy, what, game, credential string, want error) {
	t.Helper()
	if got := p.Admit(rendezvous.Applicant{Identity: player, Game: game, Credential: credential}); !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestARefusalNamesItsCauseForTheOperator(t *testing.T) {
	p := must(New(config.Admission{TokenSecret: secret}))
	with := func(claims jwt.MapClaims) string {
		return must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret)))
	}
	for cause, credential := range map[string]string{
		"no credential":    "",
		"no JWT":           "Bearer " + token(jwt.SigningMethodHS256, []byte(secret)),
		"verifies":         token(jwt.SigningMethodHS256, []byte("another secret")),
		"no exp":           with(jwt.MapClaims{}),
		"another game":     with(jwt.MapClaims{"exp": in(time.Hour), "game": "chess/1"}),
		"another identity": with(jwt.MapClaims{"exp": in(time.Hour), "identity": "somebody"}),
	} {
		err := p.Admit(rendezvous.Applicant{Identity: player, Game: "pong/1", Credential: credential})
		if signalling.Reason(err) != "not_admitted" || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want not_admitted and %q", err, cause)
		}
	}
}

func in(d time.Duration) int64 { return time.Now().Add(d).Unix() }

func token(method jwt.SigningMethod, key any) string {
	return must(jwt.NewWithClaims(method, jwt.MapClaims{"exp": in(time.Hour)}).SignedString(key))
}

func block(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func publicPEM(key crypto.Signer) string {
	return block("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(key.Public())))
}

func written(t *testing.T, text string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "backend.pem")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestGames(t *testing.T) {
	open := must(New(config.Admission{Tunnels: true}))
	expect(t, open, "a tunnel", "tandem-tunnel/1", "", nil)
	expect(t, open, "a needless key", "", "anything", nil)
	p := must(New(config.Admission{Games: []string{"pong/*", "chess/2", "tandem-*"}}))
	for game, want := range map[string]error{
		"pong/1": nil, "chess/2": nil, "tandem-tunnel/9": signalling.ErrNoTunnels,
		"chess/21": signalling.ErrWrongGame, "pongo/1": signalling.ErrWrongGame, "": signalling.ErrWrongGame,
	} {
		expect(t, p, game, game, "", want)
	}
}

func TestAccessKeys(t *testing.T) {
	p := must(New(config.Admission{Keys: []string{"old", "new"}}))
	no := signalling.ErrNotAdmitted
	for key, want := range map[string]error{"old": nil, "new": nil, "": no, "ol": no, "old,new": no, token(jwt.SigningMethodHS256, []byte{}): no} {
		expect(t, p, key, "pong/1", key, want)
	}
}

func TestClaims(t *testing.T) {
	p := must(New(config.Admission{TokenSecret: secret, Keys: []string{"key"}}))
	expect(t, p, "a key beside tokens", "pong/1", "key", nil)
	no, later := signalling.ErrNotAdmitted, in(time.Hour)
	for what, c := range map[string]struct {
		claims jwt.MapClaims
		want   error
	}{
		"unbound":         {jwt.MapClaims{"exp": later, "sub": "ann"}, nil},
		"endless":         {jwt.MapClaims{}, no},
		"expired":         {jwt.MapClaims{"exp": in(-time.Minute)}, signalling.ErrExpired},
		"early":           {jwt.MapClaims{"exp": later, "nbf": in(time.Minute)}, no},
		"a fast clock":    {jwt.MapClaims{"exp": later, "nbf": in(2 * time.Second)}, nil},
		"this game":       {jwt.MapClaims{"exp": later, "game": "pong/*"}, nil},
		"another game":    {jwt.MapClaims{"exp": later, "game": "pong/2"}, no},
		"an empty game":   {jwt.MapClaims{"exp": later, "game": ""}, no},
		"a null game":     {jwt.MapClaims{"exp": later, "game": nil}, no},
		"a null peer":     {jwt.MapClaims{"exp": later, "identity": nil}, no},
		"a null expiry":   {jwt.MapClaims{"exp": nil}, no},
		"ignored ones":    {jwt.MapClaims{"exp": later, "sub": 4711, "iss": false, "aud": 1, "iat": "now", "jti": []int{1}}, nil},
		"in another case": {jwt.MapClaims{"exp": later, "Game": 3, "IDENTITY": nil}, nil},
		"a list of them":  {jwt.MapClaims{"exp": later, "game": []string{"pong/2"}}, no},
		"this key":        {jwt.MapClaims{"exp": later, "identity": base64.StdEncoding.EncodeToString(player[:])}, nil},
		"this peer":       {jwt.MapClaims{"exp": later, "identity": player.String()}, nil},
		"another peer":    {jwt.MapClaims{"exp": later, "identity": wire.Identity{2}.String()}, no},
	} {
		unsigned := jwt.NewWithClaims(jwt.SigningMethodHS256, c.claims)
		expect(t, p, what, "pong/1", must(unsigned.SignedString([]byte(secret))), c.want)
		expect(t, p, what+", by a stranger", "pong/1", must(unsigned.SignedString([]byte("another"))), no)
	}
}

func TestTheKeyDecidesTheAlgorithm(t *testing.T) {
	ed, stranger := ed25519.NewKeyFromSeed(make([]byte, 32)), ed25519.NewKeyFromSeed([]byte(secret[:32]))
	ec, big := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(rsa.GenerateKey(rand.Reader, 2048))
	text := publicPEM(ed) + publicPEM(ec) + block("RSA PUBLIC KEY", x509.MarshalPKCS1PublicKey(&big.PublicKey))
	p := must(New(config.Admission{TokenKey: written(t, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"))}))
	for method, key := range map[jwt.SigningMethod]any{
		jwt.SigningMethodEdDSA: ed, jwt.SigningMethodES256: ec, jwt.SigningMethodRS256: big, jwt.SigningMethodPS384: big,
	} {
		expect(t, p, method.Alg(), "", token(method, key), nil)
	}
	for what, credential := range map[string]string{
		"another key":                token(jwt.SigningMethodEdDSA, stranger),
		"no signature":               token(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType),
		"the public key as a secret": token(jwt.SigningMethodHS256, []byte(publicPEM(ed))),
		"an empty secret":            token(jwt.SigningMethodHS256, []byte{}),
		"nothing":                    "",
	} {
		expect(t, p, what, "", credential, signalling.ErrNotAdmitted)
	}
}

func TestUselessKeyFiles(t *testing.T) {
	ed := ed25519.NewKeyFromSeed(make([]byte, 32))
	for advice, name := range map[string]string{
		"cannot read":   filepath.Join(t.TempDir(), secret),
		"not PEM":       written(t, secret),
		"damaged":       written(t, publicPEM(ed)+publicPEM(ed)[:50]),
		"private key":   written(t, block("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(ed)))),
		"no public key": written(t, block("CERTIFICATE", []byte{1})),
		"2048 bits":     written(t, publicPEM(must(rsa.GenerateKey(rand.Reader, 1024)))),
		"64 KiB":        written(t, strings.Repeat(" ", maxKeyFile+1)),
	} {
		_, err := New(config.Admission{TokenKey: name})
		if !errors.Is(err, config.ErrInvalid) || !strings.Contains(err.Error(), advice) || strings.Contains(err.Error(), secret) {
			t.Errorf("want %q, got %v", advice, err)
		}
	}
}
