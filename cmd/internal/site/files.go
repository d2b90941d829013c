package site

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tandem/tandem/cmd/internal/page"
)

// maxBytes of files are kept in memory, which is several times the page.
const maxBytes = 128 << 20

// file is compressed once, so that a request costs no more than its copy.
type file struct {
	plain, gzipped   []byte
	contentType, tag string
}

func newFile(contentType string, content []byte) file {
	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	_, _ = w.Write(content) // a buffer takes everything
	_ = w.Close()
	return file{content, gzipped.Bytes(), contentType, fmt.Sprintf(`W/"%x"`, sha256.Sum256(content))}
}

// load reads a page's files, by their paths in a request, and adds site.json, which tells the page of its node.
func load(folder string, node Node) (map[string]file, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	files, total := map[string]file{}, int64(0)
	for _, entry := range entries {
		contentType := page.ContentType(entry.Name())
		info, err := entry.Info()
		if err != nil || contentType == "" || !info.Mode().IsRegular() {
			continue
		}
		total += info.Size()
		if total > maxBytes {
			return nil, fmt.Errorf("%s holds more than %d MiB, so it is not the page", folder, maxBytes>>20)
		}
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			return nil, err
		}
		files["/"+entry.Name()] = newFile(contentType, content)
	}
	size := len(files["/"+wasmFile].plain)
	if size == 0 || files["/index.html"].plain == nil {
		return nil, fmt.Errorf("%s lacks index.html or %s: name the folder page of a release, or one from go run ./cmd/link --out", folder, wasmFile)
	}
	description, err := json.Marshal(map[string]any{"size": size, "host": node.Host, "port": node.Port})
	files["/"] = files["/index.html"]
	files["/site.json"] = newFile("application/json", description)
	return files, err
}

func (f file) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header, content := w.Header(), f.plain
	header.Set("Content-Type", f.contentType)
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", f.tag)
	header.Set("Vary", "Accept-Encoding")
	if acceptsGzip(r.Header.Get("Accept-Encoding")) {
		header.Set("Content-Encoding", "gzip")
		content = f.gzipped
	}
	r.Header.Del("Range") // no page asks for one, and thousands in a request would cost more than the file
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func acceptsGzip(codings string) bool {
	for coding := range strings.SplitSeq(strings.ReplaceAll(codings, " ", ""), ",") {
		if name, weight, weighted := strings.Cut(coding, ";q="); name == "gzip" {
			q, _ := strconv.ParseFloat(weight, 64)
			return !weighted || q > 0
		}
	}
	return false
}
