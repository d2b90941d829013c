//go:build !linux

package socket

func adaptersWithoutNetlink() []Adapter { return nil }
