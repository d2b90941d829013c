package stream

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
)

// ageless returns a libp2p certificate that holds on any clock. Its own begins an hour before
// it is made, which shuts out a player whose clock is wrong by more. The dates protect
// nothing: the certificate's key lasts only as long as the endpoint.
func ageless(key crypto.PrivKey) ([]tls.Certificate, error) {
	identity, err := libp2ptls.NewIdentity(key, libp2ptls.WithCertTemplate(&x509.Certificate{
		Subject:   pkix.Name{SerialNumber: "1"}, // it is the issuer too, which must have a name
		NotBefore: time.Date(1950, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:  time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // RFC 5280's "never"
	}))
	if err != nil {
		return nil, err
	}
	config, _ := identity.ConfigForPeer("")
	return config.Certificates, nil
}
