// Package fault holds the errors that several public packages export, so that errors.Is
// matches under any of their names.
package fault

import "errors"

// ErrInvalid means that a setting or an argument is out of range.
var ErrInvalid = errors.New("invalid")
