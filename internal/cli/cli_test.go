package cli

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

// execute runs the command line as a binary called natscontract would.
func execute(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	p := program{name: "natscontract", version: "1.2.3", stdout: &out, stderr: &errOut}
	code = p.run(t.Context(), commands(), args)
	return code, out.String(), errOut.String()
}

func write(t *testing.T, name, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestSpellingsOfGosFlagPackageWork(t *testing.T) {
	const password = "-json" // A value that looks like a flag.
	b := testbroker.Start(t, testbroker.Admin(nats.UserInfo("app", password)), testbroker.Config(`authorization {user: app, password: "-json"}`))
	b.Must(t, "STREAM.CREATE.ORDERS", `{"name": "ORDERS"}`)
	t.Chdir(t.TempDir())
	write(t, "orders.yaml", documentedContract)
	write(t, "-orders.yaml", documentedContract)
	for line, want := range map[string]string{
		"help":                          "Commands:",
		"h":                             "Commands:",
		"-h":                            "Commands:",
		"--h":                           "Commands:",
		"-help":                         "Commands:",
		"help check":                    "--lock-sha256 DIGEST",
		"check -help":                   "--lock-sha256 DIGEST",
		"check --h":                     "--lock-sha256 DIGEST",
		"version":                       "natscontract 1.2.3\n",
		"-version":                      "natscontract 1.2.3\n",
		"--version":                     "natscontract 1.2.3\n",
		"check -json orders.yaml":       `"valid": true`,
		"check orders.yaml -json=1":     `"valid": true`,
		"check orders.yaml -json=false": "Valid:",
		"check orders.yaml --json --json=false --":                                    "Valid:",
		"check -- -orders.yaml --json":                                                `"valid": true`,
		"check -select urn:acme:orders orders.yaml -environment=prod":                 "Valid:",
		"diff orders.yaml -markdown orders.yaml -server-version 2.11.0":               "No differences",
		"diff --json=false --markdown -- -orders.yaml -- -orders.yaml":                "No differences",
		"generate -package-name=acme rust orders.yaml -package-version 1.0.0 out":     "out: ",
		"export -s URL -user app -password -json":                                     "asyncapi:",
		"export --s URL --user=app --password -json -external":                        "asyncapi:",
		"export -s=URL -user app -password=-json -verify-identity=false":              "asyncapi:",
		"export -server URL -s URL -user app -password -json -observation-timeout 1m": "asyncapi:",
		// The nats CLI's users put the connection first.
		"-s URL --user app --password -json export": "asyncapi:",
	} {
		code, stdout, stderr := execute(t, strings.Fields(strings.ReplaceAll(line, "URL", b.URL()))...)
		if code != exitClean || !strings.Contains(stdout, want) {
			t.Errorf("%s exited with %d, and should print %q:\n%s%s", line, code, want, stdout, stderr)
		}
	}
}

func TestEveryFlagOfTheFirstReleaseIsInTheHelp(t *testing.T) {
	const (
		compile    = " environment binding select parameter lock-sha256"
		connection = " server context creds nkey user password token tlsca tlscert tlskey tlsfirst js-domain js-api-prefix inbox-prefix" +
			" expect-account expect-user expect-cluster expect-domain verify-identity observation-timeout"
	)
	t.Setenv("NATS_PASSWORD", "SECRET")
	for name, flags := range map[string]string{
		"check":    "json" + compile,
		"diff":     "json markdown server-version retire adopt-from" + compile,
		"inspect":  "json markdown show-values" + compile + connection,
		"export":   "id include exclude external" + connection,
		"generate": "inspection package-name package-version" + compile,
	} {
		_, help, _ := execute(t, name, "--help")
		for flag := range strings.FieldsSeq(flags) {
			if !regexp.MustCompile(`(?m)^ +(-\w, )?--` + flag + ` `).MatchString(help) {
				t.Errorf("the help of %s lacks --%s", name, flag)
			}
		}
		if strings.Contains(help, "SECRET") {
			t.Errorf("the help of %s shows a password", name)
		}
	}
}

func TestMistakesExitWithOneAndSayWhatToWrite(t *testing.T) {
	for line, want := range map[string]string{
		"":                                      "Commands:",
		"chek x --json":                         `there is no command "chek". Did you mean "check"?`,
		"apply":                                 "Use one of check,",
		"completion":                            "powershell",
		"completion tcsh":                       "Use one of bash,",
		"check":                                 "write natscontract check PATH",
		"export SECRET":                         "export takes 0 arguments and was given 1",
		"export -pasword=SECRET":                "unknown flag: --pasword. Did you mean --password?",
		"check x --verbose":                     "see natscontract check --help",
		"check x --environment":                 "needs an argument: --environment",
		"check x --format markdown":             "choose one of text, json, github",
		"check x --format github --json":        "--json: both github and json are asked for",
		"check x --json=maybe":                  "write true or false",
		"check x -parameter a=1 -parameter a=2": "once for each name",
		"generate java x y":                     `there is no target "java"`,
	} {
		code, stdout, stderr := execute(t, strings.Fields(line)...)
		if code != exitError || stdout != "" || !strings.Contains(stderr, want) || strings.Contains(stderr, "SECRET") {
			t.Errorf("%q exited with %d, and should report %q:\n%s%s", line, code, want, stdout, stderr)
		}
	}
}

func TestPanicExitsWithOne(t *testing.T) {
	for when, define := range map[string]func(*invocation) action{
		"defining flags": func(*invocation) action { panic("broken") },
		"running": func(*invocation) action {
			return func(context.Context, []string) (int, error) { panic("broken") }
		},
	} {
		var stderr strings.Builder
		p := program{name: "natscontract", stdout: t.Output(), stderr: &stderr}
		code := p.run(t.Context(), []command{{name: "fail", define: define}}, []string{"fail"})
		if code != exitError || !strings.Contains(stderr.String(), "internal error, please report it: broken") {
			t.Errorf("a panic in %s exited with %d:\n%s", when, code, &stderr)
		}
	}
}

func TestHelpUsesTheNameOfTheBinary(t *testing.T) {
	defer func(name string) { os.Args[0] = name }(os.Args[0])
	os.Args[0] = filepath.Join("tools", "nc.exe")
	var help strings.Builder
	Run(t.Context(), "test", []string{"lock", "--help"}, &help, &help)
	if got := help.String(); !strings.Contains(got, "  nc lock PATH") || !strings.Contains(got, "  nc lock contracts") {
		t.Errorf("got:\n%s", got)
	}
}

func TestShellIsOfferedWhatFits(t *testing.T) {
	config := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", config)
	write(t, filepath.Join(config, "nats/context/prod.json"), "{}")
	// The last line of an answer is cobra's directive to the shell.
	const files, noFiles, extensions, folders = ":0", ":4", ":8", ":16"
	for line, want := range map[string][]string{
		"ins":                              {"inspect", noFiles},
		"check ":                           {"yaml", "json", extensions},
		"check x ":                         {noFiles},
		"check --format ":                  {"github", noFiles},
		"check --parameter a=1 --par":      {"--parameter"},
		"diff --json --retire stream/A --": {"--retire", "--adopt-from"},
		"generate ":                        {"catalog", "rust", noFiles},
		"generate rust x ":                 {folders},
		"generate --inspection ":           {files},
		"inspect --context ":               {"prod"},
		"inspect --creds ":                 {files},
		"inspect --user ":                  {noFiles},
	} {
		_, stdout, _ := execute(t, append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...)
		for _, word := range want {
			if !slices.Contains(strings.Fields(stdout), word) {
				t.Errorf("%q is not offered %s:\n%s", line, word, stdout)
			}
		}
	}
}
