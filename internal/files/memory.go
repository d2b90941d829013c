package files

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxMemory is hours of a recording, and leaves most of a wasm program's 4 GiB.
const maxMemory = 256 << 20

var errMemoryFull = errors.New("the files in memory have reached 256 MiB; remove some")

// Memory keeps files in memory. The zero value has none.
type Memory struct {
	mu      sync.Mutex
	files   map[string]*memoryFile
	size    int
	created int // by CreateIn
}

// memoryFile only grows, so a reader may keep a slice of it.
type memoryFile struct {
	in   *Memory
	name string
	data []byte
}

// Create implements System.
func (m *Memory) Create(name string) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files[name] != nil {
		return nil, &fs.PathError{Op: "create", Path: name, Err: fs.ErrExist}
	}
	return m.put(name, nil), nil
}

// CreateIn implements System.
func (m *Memory) CreateIn(folder, pattern string) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for range len(m.files) + 1 {
		m.created++
		if name := path.Join(folder, strings.Replace(pattern, "*", strconv.Itoa(m.created), 1)); m.files[name] == nil {
			return m.put(name, nil), nil
		}
	}
	return nil, &fs.PathError{Op: "create", Path: pattern, Err: fs.ErrExist}
}

// put needs the lock.
func (m *Memory) put(name string, data []byte) *memoryFile {
	if m.files == nil {
		m.files = map[string]*memoryFile{}
	}
	m.size += len(data) - len(m.data(name))
	m.files[name] = &memoryFile{m, name, data}
	return m.files[name]
}

// data needs the lock.
func (m *Memory) data(name string) []byte {
	if f := m.files[name]; f != nil {
		return f.data
	}
	return nil
}

func (m *Memory) snapshot(name string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files[name] == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return m.data(name), nil
}

// Open implements System. It gives what has been written so far.
func (m *Memory) Open(name string) (fs.File, error) {
	data, err := m.snapshot(name)
	if err != nil {
		return nil, err
	}
	return memoryReader{bytes.NewReader(data), name}, nil
}

// ReadFile returns a copy of what has been written so far.
func (m *Memory) ReadFile(name string) ([]byte, error) {
	data, err := m.snapshot(name)
	return slices.Clone(data), err
}

// WriteFile keeps a copy of the data, in place of any file of that name.
func (m *Memory) WriteFile(name string, data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.size+len(data)-len(m.data(name)) > maxMemory {
		return &fs.PathError{Op: "write", Path: name, Err: errMemoryFull}
	}
	m.put(name, slices.Clone(data))
	return nil
}

// Remove implements System.
func (m *Memory) Remove(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files[name] == nil {
		return &fs.PathError{Op: "remove", Path: name, Err: fs.ErrNotExist}
	}
	m.size -= len(m.data(name))
	delete(m.files, name)
	return nil
}

// Now implements System.
func (*Memory) Now() time.Time { return time.Now() }

func (f *memoryFile) Write(b []byte) (int, error) {
	m := f.in
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.files[f.name] != f:
		return 0, &fs.PathError{Op: "write", Path: f.name, Err: fs.ErrNotExist}
	case m.size+len(b) > maxMemory:
		return 0, &fs.PathError{Op: "write", Path: f.name, Err: errMemoryFull}
	}
	f.data = append(f.data, b...)
	m.size += len(b)
	return len(b), nil
}

func (f *memoryFile) Name() string { return f.name }
func (*memoryFile) Sync() error    { return nil }
func (*memoryFile) Close() error   { return nil }

// memoryReader is an fs.File, and its own fs.FileInfo.
type memoryReader struct {
	*bytes.Reader
	name string
}

func (r memoryReader) Stat() (fs.FileInfo, error) { return r, nil }
func (r memoryReader) Name() string               { return path.Base(r.name) }
func (memoryReader) Close() error                 { return nil }
func (memoryReader) Mode() fs.FileMode            { return 0o444 }
func (memoryReader) ModTime() time.Time           { return time.Time{} }
func (memoryReader) IsDir() bool                  { return false }
func (memoryReader) Sys() any                     { return nil }
