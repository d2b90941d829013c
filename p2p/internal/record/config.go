package record

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/lockstep"
)

// Config says which files a room writes, and where.
type Config struct {
	Files  files.System
	Game   string
	Schema []replay.Component
	// Recording names a file, and Reports a folder. Either is empty if it is not wanted.
	Recording, Reports string
}

// Check finds out whether the files can be written, by making and removing one of each kind. A bad
// name is thus refused before a room is entered.
func (c Config) Check() error {
	if c.Recording != "" {
		if err := c.discard(c.createRecording()); err != nil {
			return err
		}
	}
	if c.Reports != "" {
		if err := c.discard(c.Files.CreateIn(c.Reports, ".probe-*")); err != nil {
			return fmt.Errorf("%w folder %q for desync reports: %w", lockstep.ErrInvalid, c.Reports, files.WithoutPath(err))
		}
	}
	return nil
}

// discard removes a file that has just been made, or passes on the error of making it.
func (c Config) discard(file files.File, err error) error {
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), c.Files.Remove(file.Name()))
}

func (c Config) createRecording() (files.File, error) {
	file, err := c.Files.Create(c.Recording)
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil, fmt.Errorf("%w file %q to record in: %w; choose another name, or remove it", lockstep.ErrInvalid, c.Recording, fs.ErrExist)
	case err != nil:
		return nil, fmt.Errorf("%w file %q to record in: %w", lockstep.ErrInvalid, c.Recording, files.WithoutPath(err))
	}
	return file, nil
}

// date is the present time, as both formats store it.
func (c Config) date() time.Time { return c.Files.Now().UTC().Truncate(time.Second) }
