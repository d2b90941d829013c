// Package budget counts what a node relays in each calendar month, in UTC, and
// rations the relay once that reaches the operator's limit.
//
// The count is kept in a file, which is replaced whole or not at all. Nodes that share
// the file share the count. A node that is killed forgets only its last few seconds. Any goroutine may call Used.
package budget
