//go:build !race

package integration

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tandem/tandem/internal/need"
)

// The tests of earlier releases are left out under the race detector, which would not watch the programs that they run.

// releases are the commits that have been released, the oldest first. docs/compatibility.md says how to add one.
var releases = []*release{newRelease("194b5fd")}

func lastRelease() *release { return releases[len(releases)-1] }

// A release is taken from git's history and built, once. As a machine, it runs its own build of whichever command it is given.
type release struct {
	commit        string
	unpack, build func() error
}

func newRelease(commit string) *release {
	r := &release{commit: commit}
	r.unpack = sync.OnceValue(func() error {
		packed, err := exec.Command("git", "-C", "..", "archive", "--format=zip", commit).Output()
		if err != nil {
			return fmt.Errorf("git archive: %w", err)
		}
		archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
		if err != nil {
			return err
		}
		return os.CopyFS(r.path(""), archive)
	})
	r.build = sync.OnceValue(func() error {
		cmd := exec.Command("go", "build", "-buildvcs=false", "-o", r.path("bin")+"/", "./cmd/peer", "./cmd/rendezvous")
		cmd.Dir, cmd.Env = r.path(""), append(os.Environ(), "GOWORK=off")
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("building %s: %w\n%s", commit, err, out)
		}
		return nil
	})
	return r
}

func (r *release) path(name string) string { return filepath.Join(binDir, r.commit, name) }

// file returns the path of a file or folder of the release's source.
func (r *release) file(t *testing.T, name string) string {
	t.Helper()
	git := need.Tool(t, "git", "apt install git")
	if exec.Command(git, "-C", "..", "cat-file", "-e", r.commit+"^{commit}").Run() != nil {
		need.Unmet(t, "git does not find the released commit %s; use a clone, and in a shallow one run `git fetch --unshallow`", r.commit)
	}
	if err := r.unpack(); err != nil {
		t.Fatal(err)
	}
	return r.path(name)
}

// programs returns the release as a machine.
func (r *release) programs(t *testing.T) machine {
	t.Helper()
	r.file(t, "")
	if err := r.build(); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *release) Start(cmd *exec.Cmd) error {
	path, err := exec.LookPath(r.path("bin/" + filepath.Base(cmd.Path)))
	if err != nil {
		return err
	}
	cmd.Path = path
	return cmd.Start()
}
