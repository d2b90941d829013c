// Package stun is what a game links of pion/stun. That is version 2, except on Android.
//
// Version 2 imports wlynxg/anet, which on Android refers to a private variable of package net, and Go's linker refuses that.
// A module cannot replace a dependency for its importers. Version 0.6 codes messages in the same way, and does without anet.
package stun
