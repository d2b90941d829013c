// Package keyfile keeps a peer's or a node's private key in a file. Any number of goroutines and
// processes may load the same file at once, and all get the same key.
package keyfile
