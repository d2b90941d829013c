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
	doctor
	rooms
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
		if s.commands&c == 0 {
			continue
		}
		switch _, isToggle := s.value.(toggle); {
		case isToggle:
			flags.VarPF(&flagText{text: s.fallback, kind: "bool"}, s.flag, "", s.help).NoOptDefVal = "true"
		case isList(s.value):
			flags.Var(&flagText{kind: "list"}, s.flag, s.help)
		default:
			flags.String(s.flag, s.fallback, s.help)
		}
	}
}

// flagText is a flag that needs no value, or one that may be repeated.
type flagText struct{ text, kind string }

func (f *flagText) String() string { return f.text }
func (f *flagText) Type() string   { return f.kind }

// IsBoolFlag keeps a default of false out of the help.
func (f *flagText) IsBoolFlag() bool { return f.kind == "bool" }

func (f *flagText) Set(text string) error {
	if f.kind == "list" && f.text != "" {
		text = f.text + "," + text
	}
	f.text = text
	return nil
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
			if err := errors.Join(s.set("--"+s.flag, f.Value.String()), layers.BindFlagValue(s.key, asText{f})); err != nil {
				return err
			}
		}
	}
	return nil
}

// asText keeps viper from converting a flag by its type, which would turn "yes" into false.
type asText struct{ flag *pflag.Flag }

func (f asText) HasChanged() bool    { return f.flag.Changed }
func (f asText) Name() string        { return f.flag.Name }
func (f asText) ValueString() string { return f.flag.Value.String() }
func (f asText) ValueType() string   { return "string" }

func configFile(flags *pflag.FlagSet) string {
	if f := flags.Lookup("config"); f != nil && f.Changed {
		return f.Value.String()
	}
	return strings.TrimSpace(os.Getenv(variable("config")))
}

// set stores text, which the user gave under the given name.
func (s setting) set(name, text string) error {
	err := s.value.set(strings.TrimSpace(text))
	if err == nil {
		return nil
	}
	if _, hidden := s.value.(secret); hidden {
		return fmt.Errorf("%s: %w", name, err)
	}
	return fmt.Errorf("%s is %.200q: %w", name, text, err)
}
