package procedure

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"hash"

	"github.com/minio/highwayhash"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// Digest sums messages up, so that two streams can be compared without reading them side by side.
type Digest struct {
	Messages uint64
	sum      hash.Hash
	buffer   *bufio.Writer
}

// NewDigest returns the digest of no messages.
func NewDigest() *Digest {
	// The server checks its own files with this hash, which is many times faster than SHA-256. Any key of this size is valid.
	sum, _ := highwayhash.New(make([]byte, highwayhash.Size))
	return &Digest{sum: sum, buffer: bufio.NewWriterSize(sum, 64<<10)}
}

// Add takes in the next message. A hash never fails a write.
func (d *Digest) Add(m *live.Message) {
	d.Messages++
	head := binary.AppendVarint(binary.AppendUvarint(d.buffer.AvailableBuffer(), m.Sequence), m.Time.UnixNano())
	for _, length := range [...]int{len(m.Subject), len(m.RawHeader), len(m.Data)} {
		head = binary.AppendVarint(head, int64(length))
	}
	_, _ = d.buffer.Write(append(head, m.Subject...))
	_, _ = d.buffer.Write(m.RawHeader)
	_, _ = d.buffer.Write(m.Data)
}

func (d *Digest) String() string {
	_ = d.buffer.Flush()
	return hex.EncodeToString(d.sum.Sum(nil))
}

// Piped is a whole snapshot that was restored as another stream. Its digest spares their comparison a second read of the origin.
type Piped struct {
	From, Into string
	// Last is the origin's last sequence as the snapshot began.
	Last uint64
	*Digest
	// ReadBack is set once the restored stream has given the same digest.
	ReadBack bool
}

// Covers reports whether the counts of two streams show that neither has lost any of the piped messages since.
func (p *Piped) Covers(origin, copied *live.Stream) bool {
	holdsAll := func(s *live.Stream, name string) bool {
		return s.Stream().Name == name && s.LastSeq >= p.Last && s.Messages == p.Messages+s.LastSeq-p.Last
	}
	return holdsAll(origin, p.From) && holdsAll(copied, p.Into)
}
