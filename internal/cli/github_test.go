package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

func TestAnnotationsStartAtTheRootOfTheRepository(t *testing.T) {
	workspace := t.TempDir()
	t.Chdir(workspace)
	write(t, "new/.git/HEAD", "")
	write(t, "new/contracts/tenant.yaml", checkedTemplate)
	write(t, "worktree/.git", "gitdir: elsewhere")
	write(t, "worktree/contracts/tenant.yaml", checkedTemplate)
	if err := os.Symlink("new/contracts", "link"); err != nil {
		t.Fatal(err)
	}
	const want = "::error file=contracts/tenant.yaml,line=7,col=22,title=PARAMETER_UNBOUND::contracts/tenant.yaml:7:22: [PARAMETER_UNBOUND] "
	for _, c := range []struct{ dir, path string }{
		{".", "new/contracts"},
		{".", filepath.Join(workspace, "new/contracts/tenant.yaml")},
		{".", "worktree/contracts"},
		{".", "link"},
		{"new", "contracts"},
		{"new/contracts", "."},
		{"worktree/contracts", "../../new/contracts"},
	} {
		t.Chdir(filepath.Join(workspace, c.dir))
		if got := runOffline(t, exitError, "check", "--format", "github", c.path); !strings.HasPrefix(got, want) || !strings.HasSuffix(got, "\n1 error.\n") {
			t.Errorf("for %s in %s:\n%s", c.path, c.dir, got)
		}
	}
	if got := runOffline(t, exitClean, "check", "--format=github", "--parameter=tenant=acme", "."); !strings.HasPrefix(got, "Valid:") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAnnotationsKeepUsersTextAsText(t *testing.T) {
	got := annotations(contract.Findings{
		{Code: "A", Severity: finding.Error, Position: finding.Position{File: "a,line=9::b%0A\n.yaml", Line: 1, Column: 2}, Problem: "100%0A\r\n::stop-commands::x", Fix: "a: b, c"},
		{Code: "B", Severity: finding.Warning, Position: finding.Position{File: "absent.yaml"}, Problem: "Problem.", Fix: "Fix."},
	})
	const want = `::error file=a%2Cline=9%3A%3Ab%250A%0A.yaml,line=1,col=2,title=A::a,line=9::b%250A\n.yaml:1:2: [A] 100%250A%0D%0A::stop-commands::x a: b, c
::warning file=absent.yaml,title=B::absent.yaml: warning: [B] Problem. Fix.
`
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
