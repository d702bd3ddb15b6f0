package provider

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// claims notices a forced destroy of what another block declares in the same plan, which is how a block that was
// renamed without a moved block looks. Each provider alias is a process of its own, so the blocks leave notes in a
// temporary folder that belongs to the run of Terraform. Each writes before it reads, so whichever of the two is
// planned second sees the other.
type claims struct{ dir string }

// claim maps ids to creation times, which tell the objects of one broker from those of another. A time of 0 stands
// for any, and a nil claim for any object at all.
type claim map[topology.ID]int64

// The kinds of note.
const (
	declaredNotes  = "declared"
	deletedNotes   = "deleted"
	refreshedNotes = "refreshed"
)

func newClaims(session string) claims {
	run := session
	// Terraform sets the cookie for the plugins that it starts; under a debugger or a test it is not our parent.
	if os.Getenv("TF_PLUGIN_MAGIC_COOKIE") != "" {
		// Containers reuse process ids. Linux gives the parent's start time as the 20th field after its name.
		run = strconv.Itoa(os.Getppid())
		stat, _ := os.ReadFile("/proc/" + run + "/stat")
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) >= 20 {
			run += "-" + fields[19]
		}
	}
	module, _ := os.Getwd()
	return claims{dir: filepath.Join(os.TempDir(), "natscontract-"+strconv.Itoa(os.Getuid()), history.Digest(run, module))}
}

// declare notes what a block declares, and returns those of its objects that another deletes.
func (c claims) declare(declared claim) (clashes []topology.ID) {
	// Where no note can be left, a destroy cannot leave one either, and refuses.
	_ = c.write(declaredNotes, rand.Text(), declared)
	others, _ := c.read(deletedNotes)
	for _, deleted := range others {
		clashes = append(clashes, overlap(deleted, declared)...)
	}
	return clashes
}

// delete notes what a block deletes, and returns those of its objects that another declares.
func (c claims) delete(deleted claim) (clashes []topology.ID, _ error) {
	if err := c.write(deletedNotes, rand.Text(), deleted); err != nil {
		return nil, err
	}
	others, err := c.read(declaredNotes)
	for _, declared := range others {
		clashes = append(clashes, overlap(deleted, declared)...)
	}
	return clashes, err
}

func overlap(deleted, declared claim) []topology.ID {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(deleted), topology.ID.Compare), func(id topology.ID) bool {
		created, found := declared[id]
		return declared != nil && (!found || created != 0 && created != deleted[id])
	})
}

// noteRefresh and wasRefreshed tell whether any walk of this run has refreshed the block that has a stored memory.
func (c claims) noteRefresh(memory string) { _ = c.write(refreshedNotes, history.Digest(memory), nil) }

func (c claims) wasRefreshed(memory string) bool {
	_, err := os.Stat(filepath.Join(c.dir, refreshedNotes, history.Digest(memory)))
	return err == nil
}

// clear drops the notes once the plan is being applied. One run, such as terraform test, can plan again.
func (c claims) clear() { _ = os.RemoveAll(c.dir) }

// sweep drops the notes of runs that never got as far as an apply.
func (c claims) sweep() {
	const longestPlan = 12 * time.Hour
	runs, _ := os.ReadDir(filepath.Dir(c.dir))
	for _, run := range runs {
		if info, err := run.Info(); err == nil && time.Since(info.ModTime()) > longestPlan {
			_ = os.RemoveAll(filepath.Join(filepath.Dir(c.dir), run.Name()))
		}
	}
}

func (c claims) write(kind, name string, note claim) error {
	encoded, err := json.Marshal(note)
	return errors.Join(err, os.MkdirAll(filepath.Join(c.dir, kind), 0o700), os.WriteFile(filepath.Join(c.dir, kind, name), encoded, 0o600))
}

func (c claims) read(kind string) (notes []claim, _ error) {
	files, err := os.ReadDir(filepath.Join(c.dir, kind))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		encoded, err := os.ReadFile(filepath.Join(c.dir, kind, file.Name()))
		if err != nil {
			return nil, err
		}
		// The writer of a note that is still incomplete has yet to read ours.
		if note := (claim{}); json.Unmarshal(encoded, &note) == nil {
			notes = append(notes, note)
		}
	}
	return notes, nil
}
