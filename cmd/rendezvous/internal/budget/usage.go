package budget

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/tandem/tandem/internal/files"
)

const (
	version     = 1
	monthLayout = "2006-01"
	// maxFile is far above a record's 60 bytes.
	maxFile = 4 << 10
	// lockPatience is many times what another node takes to write the file.
	lockPatience = 2 * time.Second
)

type usage struct {
	month time.Time // its first instant
	bytes uint64
}

// record is the file: {"version":1,"month":"2027-01","bytes":123}
type record struct {
	Version int     `json:"version"`
	Month   string  `json:"month"`
	Bytes   *uint64 `json:"bytes"`
}

func monthOf(t time.Time) time.Time {
	year, month, _ := t.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}

// update changes the file's count while no other node can. A missing file has the zero usage.
func update(file string, change func(*usage)) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	lock := flock.New(file + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("cannot keep the relay's usage in %q, beside the key: %w", file, err)
	}
	defer lock.Close()
	var u usage
	if err := u.read(file); err != nil {
		return err
	}
	was := u
	change(&u)
	if u == was {
		return nil
	}
	return u.write(file)
}

// read leaves u as it is if there is no file.
func (u *usage) read(file string) error {
	text, err := files.ReadAtMost(file, maxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read the relay's usage: %w", err)
	}
	return u.parse(file, text)
}

func (u *usage) parse(file string, text []byte) error {
	var r record
	err := json.Unmarshal(text, &r)
	if r.Version > version {
		return fmt.Errorf("the relay's usage in %q is of version %d, and this program reads %d: update it, or delete the file to count this month from zero",
			file, r.Version, version)
	}
	month, monthErr := time.Parse(monthLayout, r.Month)
	if err != nil || monthErr != nil || r.Version != version || r.Bytes == nil {
		return fmt.Errorf("the relay's usage in %q is damaged: restore it, or delete it to count this month from zero", file)
	}
	*u = usage{month, *r.Bytes}
	return nil
}

func (u usage) write(file string) error {
	draft, err := os.CreateTemp(filepath.Dir(file), ".usage-*")
	if err == nil {
		defer func() { _ = os.Remove(draft.Name()) }()
		r := record{version, u.month.Format(monthLayout), &u.bytes}
		err = errors.Join(json.NewEncoder(draft).Encode(r), draft.Sync(), draft.Close())
	}
	if err == nil {
		err = os.Rename(draft.Name(), file)
	}
	if err != nil {
		return fmt.Errorf("cannot keep the relay's usage in %q, beside the key: %w", file, err)
	}
	return nil
}
