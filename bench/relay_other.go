//go:build !linux

package main

import (
	"context"
	"errors"
)

func compareRelays(context.Context, relayOptions) ([]figure, error) {
	return nil, errors.New("this benchmark reads CPU times from /proc, so it needs Linux")
}
