package site

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tandem/tandem/cmd/internal/page"
)

const (
	program  = "github.com/tandem/tandem/cmd/link/wasm"
	wasmFile = "arena.wasm"
)

// Build fills an empty or missing folder with the page. It needs the go command, and a clone as the working directory.
func Build(ctx context.Context, folder string) error {
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		return fmt.Errorf("%s is not empty: remove it, or name another folder", folder)
	}
	// The tag leaves out a table for secp256k1, which no peer uses. Without inlining the download is smaller.
	_, err := goCommand(ctx, "build", "-trimpath", "-tags", "tinygo", "-gcflags=all=-l", "-ldflags", "-s -w", "-o", filepath.Join(folder, wasmFile), program)
	if err != nil {
		return err
	}
	root, err := goCommand(ctx, "env", "GOROOT")
	if err != nil {
		return err
	}
	runtime, err := os.ReadFile(filepath.Join(root, "lib", "wasm", "wasm_exec.js"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, "wasm_exec.js"), runtime, 0o644); err != nil {
		return err
	}
	if err := os.CopyFS(folder, page.Files()); err != nil {
		return err
	}
	return startWithWasm(filepath.Join(folder, "index.html"))
}

// startWithWasm makes the page run its own peer, in place of following its server's.
func startWithWasm(index string) error {
	html, err := os.ReadFile(index)
	if err != nil {
		return err
	}
	return os.WriteFile(index, bytes.Replace(html, []byte(`src="remote.js"`), []byte(`src="wasm.js"`), 1), 0o644)
}

func goCommand(ctx context.Context, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("building the page, which needs Go and must run in a clone: %w\n%s", err, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}
