package migrate

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Before server 2.15 a snapshot holds the stream's own files, and can be restored only under the same name. So the
// copy is not a stream like the original: it stores the snapshot, consumers included, a chunk to a message.

func (m *migration) stash(ctx context.Context, original *live.Stream, config *topology.Stream) error {
	if err := m.create(ctx, topology.StreamID(config.Name), config); err != nil {
		return err
	}
	writer := m.session.writer()
	snapshot, err := writer.Snapshot(ctx, original.Stream().Name, true)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	stash, digest := &procedure.Stash{State: snapshot.State, LastSeq: gjson.GetBytes(snapshot.State, "last_seq").Uint(), Messages: gjson.GetBytes(snapshot.State, "messages").Uint(),
		WorkQueue: m.Intent.From.Retains(topology.RetentionWorkQueue)}, sha256.New()
	for chunk := make([]byte, writer.ChunkBytes()); ; stash.Chunks++ {
		n, err := io.ReadFull(io.TeeReader(snapshot, digest), chunk)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil || errors.Is(err, io.ErrUnexpectedEOF) {
			err = writer.Append(ctx, m.Intent.PrivateSubject(config), stash.Chunks, chunk[:n])
		}
		if err != nil {
			return err
		}
	}
	stash.ChunksDigest = hex.EncodeToString(digest.Sum(nil))
	return m.journal.save(ctx, func(p *procedure.Progress) { p.Stash = stash })
}

// readStash writes the stored snapshot out, and fails if it is not the one that was taken.
func (m *migration) readStash(ctx context.Context, copied *live.Stream, to io.Writer) error {
	digest := sha256.New()
	for chunk, err := range m.session.reader().Scan(ctx, copied, 1, m.journal.Stash.Chunks) {
		if err == nil {
			m.journal.advance(copied, chunk.Sequence)
			_, err = io.MultiWriter(digest, to).Write(chunk.Data)
		}
		if err != nil {
			return err
		}
	}
	if hex.EncodeToString(digest.Sum(nil)) != m.journal.Stash.ChunksDigest {
		return procedure.Differs(1)
	}
	return nil
}

// verifyStash reads the snapshot back, and notes what the successor must be found to hold.
func (m *migration) verifyStash(ctx context.Context, original, copied *live.Stream) error {
	from, to := io.Pipe()
	go func() { to.CloseWithError(m.readStash(ctx, copied, to)) }()
	defer from.Close()
	if err := checkWhole(from); err != nil {
		return err
	}
	stash := *m.journal.Stash
	digest, err := m.digest(ctx, original, stash.LastSeq)
	if err != nil {
		return err
	}
	switch m.counted = digest.Messages; {
	case digest.Messages == stash.Messages:
		stash.MessagesDigest = digest.String()
	case !procedure.Shrinks(m.Intent.From): // A message was acknowledged or deleted since the snapshot.
		return procedure.Differs(stash.LastSeq)
	}
	return m.journal.save(ctx, func(p *procedure.Progress) { p.Stash, p.Verified = &stash, stash.LastSeq })
}

// checkWhole reads a snapshot to its end. A server that cannot finish one says so in a file of it.
func checkWhole(snapshot io.Reader) error {
	for files := tar.NewReader(s2.NewReader(snapshot)); ; {
		switch file, err := files.Next(); {
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, snapshot)
			return err
		case err != nil:
			return errors.Join(errTruncated, err)
		case file.Name == "errors.txt":
			return errTruncated
		}
	}
}

func (m *migration) unstash(ctx context.Context, config *topology.Stream, copied *live.Stream) error {
	err := m.restoreAs(ctx, config, m.journal.Stash.State, func(to io.Writer) error { return m.readStash(ctx, copied, to) })
	if err != nil {
		return err
	}
	return m.proveReplicated(ctx, config)
}

func (m *migration) verifyUnstashed(ctx context.Context, successor *live.Stream) error {
	stash := m.journal.Stash
	digest, err := m.digest(ctx, successor, stash.LastSeq)
	if err != nil {
		return err
	}
	if !stash.RestoredAs(successor, digest.Messages, digest.String()) {
		return procedure.Differs(stash.LastSeq)
	}
	return m.journal.save(ctx, func(p *procedure.Progress) { p.Verified = stash.LastSeq })
}
