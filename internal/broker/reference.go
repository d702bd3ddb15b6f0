package broker

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// scheme is one of the nats CLI's ways to refer to a secret in place of holding it.
type scheme struct {
	prefix string
	// read takes what follows the prefix. Its errors never quote that: people put a secret where its path belongs.
	read func(string) (string, error)
}

var schemes = []scheme{
	{prefix: "file://", read: readFile},
	{prefix: "env://", read: readVariable},
	{prefix: "data:", read: decodeData},
	{prefix: "op://", read: needsProgram("op:// needs the 1Password CLI", "put what `op read` prints in a variable, and write env://NAME")},
	{prefix: "nsc://", read: needsProgram("nsc:// needs the nsc program", "save what `nsc generate creds` prints, and name that file")},
}

// cutScheme splits a reference into its scheme, in any case, and the rest.
func cutScheme(value string) (found scheme, rest string, ok bool) {
	for _, s := range schemes {
		if len(value) >= len(s.prefix) && strings.EqualFold(value[:len(s.prefix)], s.prefix) {
			return s, value[len(s.prefix):], true
		}
	}
	return scheme{}, value, false
}

func isReference(value string) bool {
	_, _, ok := cutScheme(value)
	return ok
}

// resolve returns the text that a reference leads to, and any other value as it is.
func resolve(value string) (string, error) {
	if !isReference(value) {
		return value, nil
	}
	return readLocation(value)
}

// readLocation returns the text that a reference or a path leads to, without its final line break.
// An empty one is an error, since the connection would otherwise be made without it.
func readLocation(location string) (string, error) {
	read := readFile
	s, rest, ok := cutScheme(location)
	if ok {
		read = s.read
	} else if strings.Contains(location, "://") {
		return "", errors.New("its scheme is unknown; write a path, file://PATH, env://NAME or data:;base64,DATA")
	}
	text, err := read(rest)
	if text = strings.TrimRight(text, "\r\n"); err == nil && text == "" {
		err = errors.New("it is empty; name one that has the content")
	}
	return text, err
}

func readFile(path string) (string, error) {
	content, err := os.ReadFile(expandHome(path))
	if err != nil {
		return "", errors.New(fileProblem(err) + "; it must be the path of a file")
	}
	return string(content), nil
}

func readVariable(name string) (string, error) {
	value := os.Getenv(name)
	if value == "" {
		return "", errors.New("the variable that env:// names is not set, or is empty; export it")
	}
	return value, nil
}

func decodeData(uri string) (string, error) {
	header, data, _ := strings.Cut(uri, ",")
	content, err := base64.StdEncoding.DecodeString(data)
	if err != nil || !strings.Contains(header, "base64") {
		return "", errors.New("the data: value is malformed; write data:;base64,DATA")
	}
	return string(content), nil
}

func needsProgram(cause, fix string) func(string) (string, error) {
	return func(string) (string, error) {
		return "", errors.New(cause + ", and running it is not supported; " + fix)
	}
}

func expandHome(path string) string {
	if len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]) {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, path[2:])
		}
	}
	return path
}

// fileProblem is the cause of a failed read, without the path.
func fileProblem(err error) string {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err.Error()
	}
	return "unreadable"
}
