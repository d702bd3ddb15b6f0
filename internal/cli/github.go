package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
)

// annotations returns a GitHub workflow command for each finding.
func annotations(findings contract.Findings) string {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var out strings.Builder
	for _, f := range findings {
		placed := *f
		placed.File = repositoryPath(f.File)
		fmt.Fprintf(&out, "::%s file=%s", f.Severity, property.Replace(placed.File))
		if f.Line > 0 {
			fmt.Fprintf(&out, ",line=%d,col=%d", f.Line, f.Column)
		}
		// The job's log shows only the message, so that repeats the position.
		fmt.Fprintf(&out, ",title=%s::%s\n", f.Code, message.Replace(placed.String()))
	}
	return out.String()
}

// repositoryPath is the path of a file from the root of the Git repository that holds it, which is the only one that
// GitHub finds in a pull request. A file that is missing or in no repository keeps its name.
func repositoryPath(name string) string {
	absolute, err := filepath.Abs(name)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	for root := absolute; err == nil; root = filepath.Dir(root) {
		if _, missing := os.Stat(filepath.Join(root, ".git")); missing == nil {
			relative, _ := filepath.Rel(root, absolute) // A path is always relative to its own ancestor.
			return filepath.ToSlash(relative)
		}
		if root == filepath.Dir(root) {
			break
		}
	}
	return filepath.ToSlash(name)
}
