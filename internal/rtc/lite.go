package rtc

import (
	"crypto/sha256"
	_ "embed"
)

// Pages that have shipped depend on all of these, so none may change.
const (
	// LitePrefix begins the ICE username of every check that a page sends to a node or a native peer.
	LitePrefix = "tandem"
	// LitePassword signs those checks and their answers.
	LitePassword = "tandem+public+ice+password"
	// liteKeyPhrase is hashed to make the certificate's P-256 key.
	liteKeyPhrase = "tandem public WebRTC key"
	// SCTPPort is both ends' port inside DTLS.
	SCTPPort = 5000
)

// LiteCertificate is what a node or a native peer shows in DTLS.
//
//go:embed certificate.der
var LiteCertificate []byte

// LiteKey is the scalar of that certificate's key.
func LiteKey() [32]byte { return sha256.Sum256([]byte(liteKeyPhrase)) }

// Lite describes any node or native peer.
func Lite() Description {
	return Description{Ufrag: LitePrefix, Password: LitePassword, Fingerprint: sha256.Sum256(LiteCertificate)}
}
