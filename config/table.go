package config

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// ErrInvalid is wrapped by every error that a change of settings would cure.
var ErrInvalid = errors.New("invalid configuration")

// command is a set of commands.
type command uint8

const (
	serve command = 1 << iota
	demo
	node
)

// setting is one row of a table. Rows leave out the field names, so that the
// compiler refuses one that is incomplete.
type setting struct {
	key      string  // in a file; a dot separates it from its section
	flag     string  // without its dashes
	commands command // those that have the flag
	fallback string  // the default, as a user would write it
	value    value
	help     string // the word in backquotes stands for the value
}

type table []setting

func logLevelSetting(level *slog.Level) setting {
	return setting{"log-level", "log-level", serve | demo | node, "info", into(level, logLevel),
		"the lowest `LEVEL` to log: debug, info, warn or error"}
}

// variable names a key's environment variable.
func variable(key string) string {
	return "TANDEM_" + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(key))
}

// addFlags declares every flag as text, so that a value means the same, and is
// refused in the same words, wherever it is given.
func (t table) addFlags(flags *pflag.FlagSet, c command) {
	flags.String("config", "", "read settings from a YAML, TOML or JSON `FILE`")
	for _, s := range t {
		if s.commands&c != 0 {
			flags.String(s.flag, s.fallback, s.help)
		}
	}
}

// load fills in the fields that the table points at.
func (t table) load(flags *pflag.FlagSet) error {
	layers := viper.New()
	if err := t.gather(layers, flags); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	for _, s := range t {
		if err := s.set(s.key, layers.GetString(s.key)); err != nil {
			return fmt.Errorf("%w: %w", ErrInvalid, err)
		}
	}
	return nil
}

// gather hands each layer to viper. Viper does not tell where a value came
// from, so each is checked here, while an error can still name its source.
func (t table) gather(layers *viper.Viper, flags *pflag.FlagSet) error {
	if path := configFile(flags); path != "" {
		values, err := t.readFile(path)
		if err == nil {
			err = layers.MergeConfigMap(values)
		}
		if err != nil {
			return fmt.Errorf("%q: %w", path, err)
		}
	}
	for _, s := range t {
		layers.SetDefault(s.key, s.fallback)
		name := variable(s.key)
		if text := os.Getenv(name); strings.TrimSpace(text) != "" {
			if err := errors.Join(s.set(name, text), layers.BindEnv(s.key, name)); err != nil {
				return err
			}
		}
		if f := flags.Lookup(s.flag); f != nil && f.Changed {
			if err := errors.Join(s.set("--"+s.flag, f.Value.String()), layers.BindPFlag(s.key, f)); err != nil {
				return err
			}
		}
	}
	return nil
}

func configFile(flags *pflag.FlagSet) string {
	if f := flags.Lookup("config"); f != nil && f.Changed {
		return f.Value.String()
	}
	return strings.TrimSpace(os.Getenv(variable("config")))
}

// set stores text, which the user gave under the given name.
func (s setting) set(name, text string) error {
	if err := s.value.set(strings.TrimSpace(text)); err != nil {
		return fmt.Errorf("%s is %.200q: %w", name, text, err)
	}
	return nil
}
