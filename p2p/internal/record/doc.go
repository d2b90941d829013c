// Package record connects a match with its files. A [Recording] wraps a live match and writes down
// what its game is asked to do, a [Playback] takes the place of a match and asks the same again, a
// [LookBack] keeps a live match's last seconds for a playback, and a [Reporter] writes desync reports. The formats are those of internal/replay and internal/report.
//
// Every file is reached through a files.System. A disk that is slow or has failed never stops a
// match: writing goes on in the background, and a failure becomes an event.
//
// Only p2p.Room calls this package. It holds the driver's lock around each call of a Recording, a
// LookBack or a Playback, except Close.
package record
