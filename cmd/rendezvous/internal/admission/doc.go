// Package admission decides whom a node serves: which games, and the holders of
// which access keys and tokens.
//
// A Policy does not change once it is made, so any goroutine may ask it. Its
// refusals are the node's fixed errors, and so never hold a credential.
package admission
