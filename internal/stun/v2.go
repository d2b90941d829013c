//go:build !android

package stun

import "github.com/pion/stun/v2"

//nolint:revive // the library documents its own types
type (
	Message           = stun.Message
	Setter            = stun.Setter
	UnknownAttributes = stun.UnknownAttributes
	XORMappedAddress  = stun.XORMappedAddress
)

// These are its constants.
const (
	AttrChangeRequest          = stun.AttrChangeRequest
	AttrFingerprint            = stun.AttrFingerprint
	AttrMessageIntegrity       = stun.AttrMessageIntegrity
	AttrMessageIntegritySHA256 = stun.AttrMessageIntegritySHA256
	AttrNonce                  = stun.AttrNonce
	AttrPadding                = stun.AttrPadding
	AttrPriority               = stun.AttrPriority
	AttrRealm                  = stun.AttrRealm
	AttrUseCandidate           = stun.AttrUseCandidate
	AttrUsername               = stun.AttrUsername
	AttrXORMappedAddress       = stun.AttrXORMappedAddress
	CodeUnknownAttribute       = stun.CodeUnknownAttribute
	TransactionIDSize          = stun.TransactionIDSize
)

// These are its values and functions.
var (
	BindingError           = stun.BindingError
	BindingRequest         = stun.BindingRequest
	BindingSuccess         = stun.BindingSuccess
	Build                  = stun.Build
	Decode                 = stun.Decode
	Fingerprint            = stun.Fingerprint
	NewShortTermIntegrity  = stun.NewShortTermIntegrity
	NewTransactionIDSetter = stun.NewTransactionIDSetter
)
