package code

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

const (
	// Crockford's base 32, which leaves out I, L, O and U.
	alphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	length   = 12
	group    = 4
	example  = "K7QX-M2PA-9TRD-4HWN-C8YE"
)

// ErrSyntax means that a text is not a room code.
var ErrSyntax = errors.New("not a room code")

// Code is the first 60 bits of the SHA-256 of a room's public key. The node knows a room by it.
type Code uint64

// Of returns the code of the room that has this key.
func Of(room ed25519.PublicKey) Code {
	sum := sha256.Sum256(room)
	return Code(binary.BigEndian.Uint64(sum[:]) >> (64 - 5*length))
}

// String returns the code in three groups of four, as in K7QX-M2PA-9TRD.
func (c Code) String() string { return spell(uint64(c), length) }

func spell(value uint64, digits int) string {
	var text []byte
	for i := range digits {
		if i > 0 && i%group == 0 {
			text = append(text, '-')
		}
		text = append(text, alphabet[value>>(5*(digits-1-i))&31])
	}
	return string(text)
}

// Parse reads a text that is a public room's code and nothing else.
func Parse(s string) (Code, error) {
	i, err := parse(s)
	if err == nil && i.Secret != nil {
		err = fmt.Errorf("%w of a public room", ErrSyntax)
	}
	return i.Code, err
}

// parse reads a code in either case, with any spaces and dashes, O for 0, and
// I or L for 1. Its errors do not repeat the text, which is a secret.
func parse(s string) (i Invitation, err error) {
	var secret Secret
	n := 0
	for _, r := range s {
		if isFiller(r) {
			continue
		}
		n++
		switch digit := strings.IndexRune(alphabet, canonical(r)); {
		case digit < 0:
			return i, fmt.Errorf("%w: character %d is %q, and codes have only digits and letters other than U, as in %s",
				ErrSyntax, n, r, example)
		case n <= length:
			i.Code = i.Code<<5 | Code(digit)
		default:
			secret = secret<<5 | Secret(digit)
			i.Secret = &secret
		}
	}
	if n != length && n != length+secretLength {
		return i, fmt.Errorf("%w: it needs %d letters and digits, as in %s, or %d for a public room, and has %d",
			ErrSyntax, length+secretLength, example, length, n)
	}
	return i, nil
}

// isFiller includes the invisible characters that come along when a code is
// copied from a chat, and the long vowel mark that the dash key of a Japanese
// keyboard types.
func isFiller(r rune) bool {
	return unicode.In(r, unicode.White_Space, unicode.Dash, unicode.Cf) || r == '_' || r == 'ー'
}

// narrow turns the full-width forms of ASCII into that.
func narrow(r rune) rune {
	if '！' <= r && r <= '～' {
		return r + '!' - '！'
	}
	return r
}

func canonical(r rune) rune {
	r = unicode.ToUpper(narrow(r))
	switch r {
	case 'O':
		return '0'
	case 'I', 'L', 'İ': // the last is what a Turkish keyboard makes of a capital i
		return '1'
	}
	return r
}
