package generate

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

// Changes lists, by path, what Write did. The manifest is in none of the lists.
type Changes struct {
	Written, Unchanged, Removed []string
	// Left holds files that are no longer generated and were kept because they had been edited.
	Left []string
}

// Write brings a folder up to date. It replaces or removes a file only if the folder's manifest shows
// that an earlier run wrote exactly what it holds. If any other file is in the way, nothing is written.
func (o *Output) Write(dir string) (*Changes, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	var earlier manifest
	recorded, err := root.ReadFile(o.manifest)
	if err == nil {
		earlier, err = decodeManifest(recorded)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not say which files were generated (%w); restore it, or delete it together with the generated files",
			filepath.Join(dir, o.manifest), err)
	}
	changes, err := o.compare(root, earlier)
	if err != nil {
		return nil, err
	}
	for _, name := range changes.Removed {
		if err := root.Remove(name); err != nil {
			return nil, err
		}
	}
	for _, name := range changes.Written {
		if err := document.WriteFile(root, name, []byte(o.Files[name])); err != nil {
			return nil, err
		}
	}
	// The manifest goes last, so that an interrupted run can be repeated.
	if fingerprint(string(recorded)) == fingerprint(o.Files[o.manifest]) {
		return changes, nil
	}
	return changes, document.WriteFile(root, o.manifest, []byte(o.Files[o.manifest]))
}

// mostListed keeps the list of files in the way readable.
const mostListed = 20

func (o *Output) compare(root *os.Root, earlier manifest) (*Changes, error) {
	changes := &Changes{}
	var inTheWay []string
	for _, name := range slices.Sorted(maps.Keys(o.Files)) {
		if name == o.manifest {
			continue
		}
		found, err := fingerprintOf(root, name)
		switch shown := filepath.Join(root.Name(), name); {
		case errors.Is(err, fs.ErrNotExist):
			changes.Written = append(changes.Written, name)
		case err != nil:
			inTheWay = append(inTheWay, fmt.Sprintf("%s cannot be checked: %v", shown, err))
		case found == fingerprint(o.Files[name]):
			changes.Unchanged = append(changes.Unchanged, name)
		case found == earlier.Files[name]:
			changes.Written = append(changes.Written, name)
		case earlier.Files[name] != "":
			inTheWay = append(inTheWay, shown+" was edited after it was generated")
		default:
			inTheWay = append(inTheWay, shown+" is not on record as generated for this target")
		}
	}
	if len(inTheWay) > 0 {
		return nil, fmt.Errorf("nothing was written, because these files are in the way; move or delete them, or choose another folder:\n  %s",
			text.Shorten(inTheWay, mostListed, "\n  "))
	}
	for _, name := range slices.Sorted(maps.Keys(earlier.Files)) {
		if _, wanted := o.Files[name]; wanted {
			continue
		}
		if found, err := fingerprintOf(root, name); err == nil && found == earlier.Files[name] {
			changes.Removed = append(changes.Removed, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			changes.Left = append(changes.Left, name)
		}
	}
	return changes, nil
}

func fingerprintOf(root *os.Root, name string) (string, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("it is a link, a folder or a device")
	}
	content, err := root.ReadFile(name)
	return fingerprint(string(content)), err
}
