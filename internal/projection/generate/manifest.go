package generate

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
)

const generator = "terraform-provider-natscontract"

// manifest is the record by which a later run knows the files that this one wrote.
type manifest struct {
	Generator string `json:"generator"`
	// Files holds each file's fingerprint, by path.
	Files map[string]string `json:"files"`
}

func newManifest(files map[string]string) manifest {
	m := manifest{Generator: generator, Files: make(map[string]string, len(files))}
	for path, content := range files {
		m.Files[path] = fingerprint(content)
	}
	return m
}

// fingerprint ignores the line endings that Git gives a checkout on Windows.
func fingerprint(content string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(content, "\r\n", "\n")))
	return hex.EncodeToString(sum[:])
}

func (m manifest) encode() string {
	text, _ := json.MarshalIndent(m, "", "  ") // Strings always encode.
	return string(text) + "\n"
}

func decodeManifest(text []byte) (manifest, error) {
	var m manifest
	if err := json.Unmarshal(text, &m); err != nil {
		return m, err
	}
	if m.Generator != generator {
		return m, errors.New("it names another generator")
	}
	for path := range m.Files {
		if !fs.ValidPath(path) {
			return m, errors.New("it lists a path outside its folder")
		}
	}
	return m, nil
}
