package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
)

const unlimited = "unlimited"

var (
	sizeForm = regexp.MustCompile(`^([\d.]+)[\s\pZ]*([A-Za-z]*)$`)
	units    = map[string]float64{
		"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "pb": 1e15,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40, "pib": 1 << 50,
	}
)

// size reads a number of bytes. It wants a unit, as a budget of 1000 is never meant in bytes.
func size(text string) (uint64, error) {
	advice := errors.New("write a size with its unit, such as 8KiB, 2.5MB or 1TB")
	parts := sizeForm.FindStringSubmatch(text)
	if parts == nil {
		return 0, advice
	}
	v, ok := number(parts[1])
	unit := parts[2]
	v *= units[strings.ToLower(unit)]
	switch {
	case !ok || v < 1 || v > 1<<62:
		return 0, advice
	case strings.HasSuffix(unit, "b") && unit != strings.ToLower(unit):
		return 0, fmt.Errorf("%s could be bits; write %sB for bytes", unit, strings.TrimSuffix(unit, "b"))
	}
	return uint64(math.Round(v)), nil
}

func sizeWithin(low, high int) func(string) (int, error) {
	return func(text string) (int, error) {
		v, err := size(text)
		if err == nil && (v < uint64(low) || v > uint64(high)) {
			err = fmt.Errorf("write a size from %s to %s", sizeText(low), sizeText(high))
		}
		return int(v), err
	}
}

func sizeText(bytes int) string {
	for _, unit := range []string{"GiB", "MiB", "KiB"} {
		if each := int(units[strings.ToLower(unit)]); bytes%each == 0 {
			return fmt.Sprint(bytes/each, unit)
		}
	}
	return fmt.Sprint(bytes, "B")
}

// budget refuses 0, which some would mean as no relay and others as no limit.
func budget(text string) (uint64, error) {
	if strings.EqualFold(text, unlimited) {
		return 0, nil
	}
	v, err := size(text)
	if err != nil {
		return 0, fmt.Errorf("%w, or %s", err, unlimited)
	}
	return v, nil
}
