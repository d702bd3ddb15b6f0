package provider

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// claims notices a forced destroy of what another block declares in the same plan, which is how a block that was
// renamed without a moved block looks. Each provider alias is a process of its own, so the blocks leave notes in a
// temporary folder that belongs to the run of Terraform. Each writes before it reads, so whichever of the two is
// planned second sees the other.
type claims struct {
	dir, session string
	// earlier holds the notes that were there when this session began.
	earlier []string
}

// claim maps ids to creation times, which tell the objects of one broker from those of another. A time of 0 stands
// for any, and a nil claim for any object at all.
type claim map[topology.ID]int64

// claimID gives a stream and the store that it backs one id.
func claimID(id topology.ID) topology.ID {
	if id.IsStream() {
		return topology.StreamID(id.Stream())
	}
	return id
}

const runFolder = "natscontract-plan-"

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
	c := claims{dir: filepath.Join(os.TempDir(), runFolder+history.Digest(run, module)), session: session}
	c.earlier, _ = filepath.Glob(filepath.Join(c.dir, declaredNotes, "*"))
	return c
}

// declare notes what a block declares, and returns those of its objects that another deletes.
func (c claims) declare(declared claim) (clashes []topology.ID) {
	// Where no note can be left, a destroy cannot leave one either, and refuses.
	_ = c.write(declaredNotes, rand.Text(), declared)
	others, _ := c.read(deletedNotes, nil)
	for _, deleted := range others {
		clashes = append(clashes, overlap(deleted, declared)...)
	}
	return clashes
}

// delete notes what a block deletes, and returns those of its objects that another declares.
func (c claims) delete(instance string, deleted claim) (clashes []topology.ID, _ error) {
	if err := c.write(deletedNotes, rand.Text(), deleted); err != nil {
		return nil, err
	}
	// If another session has refreshed this very block, it was in an earlier walk, such as the one that comes before
	// a destroy of everything. What was declared then no longer counts.
	var outdated []string
	if refreshes, _ := os.ReadDir(filepath.Join(c.dir, refreshedNotes, instance)); instance != "" &&
		slices.ContainsFunc(refreshes, func(note fs.DirEntry) bool { return note.Name() != c.session }) {
		outdated = c.earlier
	}
	others, err := c.read(declaredNotes, outdated)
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

func (c claims) noteRefresh(instance string) {
	if instance != "" {
		_ = c.write(filepath.Join(refreshedNotes, filepath.Base(instance)), c.session, nil)
	}
}

// clear drops the notes once the plan is being applied. One run, such as terraform test, can plan again.
func (c claims) clear() { _ = os.RemoveAll(c.dir) }

// sweep drops the notes of runs that never got as far as an apply.
func sweep() {
	const longestPlan = 12 * time.Hour
	runs, _ := filepath.Glob(filepath.Join(os.TempDir(), runFolder+strings.Repeat("[0-9a-f]", 12)))
	for _, run := range runs {
		if info, err := os.Lstat(run); err == nil && info.IsDir() && time.Since(info.ModTime()) > longestPlan {
			_ = os.RemoveAll(run)
		}
	}
}

func (c claims) write(kind, name string, note claim) error {
	// One run in sixteen sweeps: a busy machine has thousands of these folders.
	if os.Mkdir(c.dir, 0o700) == nil && strings.HasSuffix(c.dir, "0") {
		sweep()
	}
	if info, err := os.Lstat(c.dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s cannot be made a folder", c.dir)
	}
	encoded, err := msgpack.Marshal(note)
	return errors.Join(err, os.MkdirAll(filepath.Join(c.dir, kind), 0o700), os.WriteFile(filepath.Join(c.dir, kind, name), encoded, 0o600))
}

func (c claims) read(kind string, outdated []string) (notes []claim, _ error) {
	files, err := os.ReadDir(filepath.Join(c.dir, kind))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		path := filepath.Join(c.dir, kind, file.Name())
		if slices.Contains(outdated, path) {
			continue
		}
		encoded, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		// The writer of a note that is still incomplete has yet to read ours.
		if note := (claim{}); msgpack.Unmarshal(encoded, &note) == nil {
			notes = append(notes, note)
		}
	}
	return notes, nil
}
