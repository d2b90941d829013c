package page

import (
	"embed"
	"io/fs"
	"path"
)

//go:embed files
var embedded embed.FS

// Files has index.html and all that it loads, except for what is built.
func Files() fs.FS {
	files, _ := fs.Sub(embedded, "files") // the name is valid
	return files
}

// contentTypes are not left to package mime, which takes them from Windows's registry.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".txt": "text/plain; charset=utf-8",
	".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml", ".wasm": "application/wasm",
}

// ContentType is empty for a kind of file that the page does not have.
func ContentType(name string) string { return contentTypes[path.Ext(name)] }
