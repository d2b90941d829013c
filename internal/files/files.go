package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

// System stores files by name. Names are the game's own, and reach it unchanged. Its methods may be
// called from several goroutines at once.
type System interface {
	// Create makes a file. It fails with fs.ErrExist if the name is taken.
	Create(name string) (File, error)
	// CreateIn makes a file in a folder, and the folder if that is missing. It replaces the "*" in
	// the pattern so that the name is new.
	CreateIn(folder, pattern string) (File, error)
	// Open opens a file for reading. To be played as a replay, it must also be an io.ReaderAt.
	Open(name string) (fs.File, error)
	Remove(name string) error
	// Now is the date and time that is written into a recording or a report.
	Now() time.Time
}

// File is a new file that is being written.
type File interface {
	io.WriteCloser
	// Name is what Open and Remove know it by.
	Name() string
	// Sync returns once all that was written would survive a crash.
	Sync() error
}

// Disk is the operating system's files and calendar.
type Disk struct{}

// Create implements System.
func (Disk) Create(name string) (File, error) {
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// CreateIn implements System.
func (Disk) CreateIn(folder, pattern string) (File, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	return os.CreateTemp(folder, pattern)
}

// Open implements System.
func (Disk) Open(name string) (fs.File, error) { return os.Open(name) }

// Stat lets fs.Stat look at a name without opening it. Opening a pipe would wait for its other end.
func (Disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// Remove implements System.
func (Disk) Remove(name string) error { return os.Remove(name) }

// Now implements System.
func (Disk) Now() time.Time { return time.Now() }

// ReadAtMost reads a whole file from the disk, and refuses one that is over a limit, which is a whole number of KiB.
func ReadAtMost(name string, limit int) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if len(text) > limit {
		size := fmt.Sprint(limit>>10, " KiB")
		if limit%(1<<20) == 0 {
			size = fmt.Sprint(limit>>20, " MiB")
		}
		return nil, fmt.Errorf("it is larger than %s; is it the right file?", size)
	}
	return text, err
}

// WithoutPath strips the file's name from an error, for a message that already has it in quotes.
func WithoutPath(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	return err
}
