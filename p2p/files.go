package p2p

import (
	"cmp"

	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/p2p/internal/record"
)

type (
	// Files is where recordings and desync reports are kept; see Options.Files. Its methods may be
	// called from several goroutines at once.
	//
	//	Create(name string) (File, error)              // fails with fs.ErrExist if the name is taken
	//	CreateIn(folder, pattern string) (File, error) // replaces the pattern's "*" to make a new name
	//	Open(name string) (fs.File, error)             // the file must also be an io.ReaderAt
	//	Remove(name string) error
	//	Now() time.Time                                // the date of a recording or a report
	Files = files.System
	// File is one that is being written: an io.WriteCloser with Name() string and Sync() error.
	File = files.File
	// MemoryFiles is a Files for a platform without a disk. It holds up to 256 MiB, and its zero value is empty. Beside
	// those methods it has:
	//
	//	ReadFile(name string) ([]byte, error)
	//	WriteFile(name string, data []byte) error // replaces any file of that name
	MemoryFiles = files.Memory
)

func (o Options) files() Files { return cmp.Or[Files](o.Files, files.Disk{}) }

func (o Options) recordConfig() record.Config {
	return record.Config{Files: o.files(), Game: o.Game, Schema: record.StoreSchema(o.Schema), Recording: o.Record, Reports: o.DesyncReports}
}
