// Package config reads the settings of the peer and rendezvous commands: flags
// over TANDEM_* variables over a YAML, TOML or JSON file over the defaults.
//
// Each setting is one entry in a table, from which its key, variable, flag and
// help all follow. Every value is checked where it is given, even one that a
// higher layer overrides, and nothing ambiguous is guessed at.
//
// Only commands import this package, so a game that embeds Tandem does not link
// viper. It keeps no state, and any goroutine may call it.
package config
