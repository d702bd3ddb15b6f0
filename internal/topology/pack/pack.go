// Package pack turns a document into a short, versioned, opaque string. Terraform copies, normalises
// and stores every value several times a run, so large values travel compressed.
package pack

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	// The standard library's output varies with the Go release, and a changed string is a change in plan.
	"github.com/klauspost/compress/gzip"
)

// MaxSize is the largest document that Decode unpacks.
const MaxSize = 256 << 20

// Writers are reused, since each takes far more memory than a small document does.
var quickWriters, thoroughWriters = writersAt(gzip.BestSpeed), writersAt(6)

func writersAt(level int) *sync.Pool {
	return &sync.Pool{New: func() any {
		w, _ := gzip.NewWriterLevel(nil, level) // The level is valid.
		return w
	}}
}

// Encode returns "<format>:<packed document>". A format ends in a dot and its version.
func Encode(format string, document []byte) string { return encode(quickWriters, format, document) }

// EncodeSmall is Encode for a value that is read far more often than it is written.
func EncodeSmall(format string, document []byte) string {
	return encode(thoroughWriters, format, document)
}

func encode(writers *sync.Pool, format string, document []byte) string {
	var packed bytes.Buffer
	w := writers.Get().(*gzip.Writer)
	defer writers.Put(w)
	w.Reset(&packed)
	_, _ = w.Write(document) // A write to memory cannot fail.
	_ = w.Close()
	return format + ":" + base64.RawStdEncoding.EncodeToString(packed.Bytes())
}

// Decode is the reverse of Encode. Its errors never quote the input.
func Decode(format, encoded string) (string, error) {
	body, ok := strings.CutPrefix(encoded, format+":")
	if !ok {
		if strings.HasPrefix(encoded, format[:strings.LastIndexByte(format, '.')+1]) {
			return "", errors.New("it was written by a newer release of the provider; upgrade the provider")
		}
		return "", errors.New("it is not a value that this provider wrote")
	}
	var document strings.Builder
	packed, err := base64.RawStdEncoding.DecodeString(body)
	if err == nil {
		err = unzip(&document, packed)
	}
	switch {
	case err != nil:
		return "", errors.New("it was cut short or edited")
	case document.Len() > MaxSize:
		return "", fmt.Errorf("it holds more than %d MiB", MaxSize>>20)
	}
	return document.String(), nil
}

func unzip(document *strings.Builder, packed []byte) error {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	// The last four bytes give the document's size, unless the value was cut short.
	const usualRatio = 32
	document.Grow(int(min(int64(binary.LittleEndian.Uint32(packed[len(packed)-4:])), int64(len(packed))*usualRatio, MaxSize)))
	_, err = io.Copy(document, io.LimitReader(r, MaxSize+1))
	return err
}
