// Package replay writes and reads the files in which matches are recorded.
//
// A [Recorder] follows what a game is asked to do, rollbacks and all, and appends only what
// can no longer change. A file is never rewritten: where another peer's state replaced
// the game's, a new [Start] replaces what came before it, and the [Reader] leaves that out.
//
// Entities, events and messages are a second track in the same file: [Scenes], which nothing replaces. A [Past] keeps
// the last seconds of both tracks in memory.
//
// A Reader has checked the whole file before it yields anything. Any prefix of a file, from
// the end of its header on, is readable, and is known to be a prefix.
//
// None is safe for concurrent use. A Recorder has a goroutine of its own for the disk,
// which only Close waits for. docs/formats.md specifies the format.
package replay
