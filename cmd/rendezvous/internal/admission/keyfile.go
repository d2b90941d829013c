package admission

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/tandem/tandem/internal/files"
)

const (
	// maxKeyFile holds dozens of the largest keys.
	maxKeyFile = 64 << 10
	// leastRSABits is what RFC 7518 demands.
	leastRSABits = 2048
	extract      = "openssl pkey -in PRIVATE.pem -pubout writes the public key"
)

var curveAlgorithms = map[string]string{"P-256": "ES256", "P-384": "ES384", "P-521": "ES512"}

// addFile takes every key in a PEM file, so that a backend can change its key without a gap.
// Its errors leave out the file's name, where a key may have been pasted by mistake.
func (v verifiers) addFile(name string) error {
	text, err := files.ReadAtMost(name, maxKeyFile)
	if err != nil {
		return fmt.Errorf("cannot read the file that it names: %w", files.WithoutPath(err))
	}
	return v.addPEM(text)
}

func (v verifiers) addPEM(text []byte) error {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	// pem.Decode passes over a damaged block in silence.
	blocks := max(1, bytes.Count(text, []byte("-----BEGIN")))
	for range blocks {
		var block *pem.Block
		block, text = pem.Decode(text)
		if block == nil {
			return errors.New("the file is not PEM, or a key in it is damaged; " + extract)
		}
		if err := v.addBlock(block); err != nil {
			return err
		}
	}
	return nil
}

func (v verifiers) addBlock(block *pem.Block) error {
	if strings.Contains(block.Type, "PRIVATE") {
		return errors.New("the file holds a private key, which belongs on the backend alone; " + extract)
	}
	key, err := x509.ParsePKIXPublicKey(block.Bytes)
	if block.Type == "RSA PUBLIC KEY" {
		key, err = x509.ParsePKCS1PublicKey(block.Bytes)
	}
	if err != nil {
		return fmt.Errorf("the file's %.40q is no public key; %s", block.Type, extract)
	}
	switch key := key.(type) {
	case ed25519.PublicKey:
		v.add(key, "EdDSA")
		return nil
	case *ecdsa.PublicKey:
		if name, ok := curveAlgorithms[key.Params().Name]; ok {
			v.add(key, name)
			return nil
		}
	case *rsa.PublicKey:
		if key.N.BitLen() >= leastRSABits {
			v.add(key, "RS256", "RS384", "RS512", "PS256", "PS384", "PS512")
			return nil
		}
	}
	return errors.New("the file holds a weak or unknown kind of key; use Ed25519, P-256, P-384, P-521, or RSA of 2048 bits or more")
}
