package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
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

// addFlags declares every flag as text, so that a value means the same, and is
// refused in the same words, wherever it is given.
func (t table) addFlags(flags *pflag.FlagSet, c command) {
	flags.Var(&flagText{kind: "string"}, "config", "read settings from a YAML, TOML or JSON `FILE`")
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
			flags.Var(&flagText{text: s.fallback, kind: "string"}, s.flag, s.help)
		}
	}
}

// flagText is a flag's value. That of a list gathers all that it is given.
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
func (t table) load(flags *pflag.FlagSet) (layers, error) {
	l := layers{Viper: viper.New(), blanks: map[string]string{}}
	err := cmp.Or(t.checkVariables(), t.gather(&l, flags))
	for _, s := range t {
		if err == nil {
			err = s.set(s.key, l.text(s))
		}
	}
	if err != nil {
		return l, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return l, nil
}

// layers are the settings from all their sources.
type layers struct {
	*viper.Viper
	// blanks has, by key, the name under which a setting was given with nothing in it.
	blanks map[string]string
	// file is the path of the settings file, or empty, and contents is what that holds.
	file     string
	contents contents
}

func (l layers) text(s setting) string {
	if l.IsSet(s.key) {
		return l.GetString(s.key)
	}
	return s.fallback
}

// gather hands each layer to viper. Viper does not tell where a value came
// from, so each is checked here, while an error can still name its source.
func (t table) gather(l *layers, flags *pflag.FlagSet) error {
	path, source := configFile(flags)
	if path == "" {
		l.blanks["config"] = source
	} else {
		var err error
		l.file = path
		l.contents, err = t.readFile(path)
		values := maps.Clone(l.contents.values)
		for key, text := range values {
			if text == "" || text == nil {
				l.blanks[key] = fmt.Sprintf("%s in %q", key, path)
			}
		}
		maps.DeleteFunc(values, func(_ string, text any) bool { return text == nil })
		if err == nil {
			err = l.MergeConfigMap(values)
		}
		if err != nil {
			return fmt.Errorf("%q: %w", path, err)
		}
	}
	for _, s := range t {
		name := variable(s.key)
		if text, set := os.LookupEnv(name); strings.TrimSpace(text) != "" {
			if err := errors.Join(s.set(name, text), l.BindEnv(s.key, name)); err != nil {
				return err
			}
		} else if set {
			l.blanks[s.key] = name
		}
		if f := flags.Lookup(s.flag); f != nil && f.Changed {
			if strings.TrimSpace(f.Value.String()) == "" {
				l.blanks[s.key] = "--" + s.flag
			}
			if err := errors.Join(s.set("--"+s.flag, f.Value.String()), l.BindFlagValue(s.key, asText{f})); err != nil {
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

// configFile returns the file's path, and the flag or variable that has given it, if any has.
func configFile(flags *pflag.FlagSet) (path, source string) {
	if f := flags.Lookup("config"); f != nil && f.Changed {
		return f.Value.String(), "--config"
	}
	text, set := os.LookupEnv(variable("config"))
	if !set {
		return "", ""
	}
	path, _ = unquote(strings.TrimSpace(text))
	return path, variable("config")
}

// set stores text, which the user gave under the given name.
func (s setting) set(name, text string) error {
	_, hidden := s.value.(secret)
	meant, err := plain(text, hidden)
	if err == nil {
		err = s.value.set(meant)
	}
	if err == nil {
		return nil
	}
	if hidden {
		return fmt.Errorf("%s: %w", name, err)
	}
	return fmt.Errorf("%s is %.200q: %w", name, text, err)
}
