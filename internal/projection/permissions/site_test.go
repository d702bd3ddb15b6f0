package permissions_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/permissions"
)

const password = "secret"

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compile(t *testing.T, path string, selected ...string) *contract.Bundle {
	t.Helper()
	bundle, findings := contract.Compile(contract.Options{Path: path, Select: selected})
	if bundle == nil {
		t.Fatal(findings)
	}
	return bundle
}

func compileText(t *testing.T, body string) *contract.Bundle {
	t.Helper()
	file := filepath.Join(t.TempDir(), "app.yaml")
	check(t, os.WriteFile(file, []byte("asyncapi: 3.1.0\ninfo: {title: App, version: 1.0.0}\n"+body), 0o600))
	return compile(t, file)
}

func userEntry(name string, p permissions.Permissions) string {
	list := func(entries []string) string {
		quoted := make([]string, len(entries))
		for i, entry := range entries {
			quoted[i] = strconv.Quote(entry)
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	return fmt.Sprintf("{user: %s, password: %s, permissions: {publish: {allow: %s}, subscribe: {allow: %s, deny: %s}, allow_responses: %t}}",
		name, password, list(p.Publish), list(p.Subscribe), list(p.SubscribeDeny), p.AllowResponses)
}

// users gives a broker an administrator, and users who hold exactly the given permissions.
func users(held map[string]permissions.Permissions) []testbroker.Option {
	entries := []string{"{user: admin, password: " + password + "}"}
	for name, p := range held {
		entries = append(entries, userEntry(name, p))
	}
	return []testbroker.Option{
		testbroker.Config("authorization {users: [" + strings.Join(entries, ", ") + "]}"), testbroker.Admin(nats.UserInfo("admin", password)),
	}
}

func connect(t *testing.T, url, user string, c permissions.Connection) *broker.Conn {
	t.Helper()
	conn := must(broker.Connect(t.Context(), broker.Settings{
		Servers: []string{url}, Auth: broker.Auth{User: user, Password: password}, Domain: c.Domain, APIPrefix: c.APIPrefix, InboxPrefix: c.InboxPrefix,
	}))(t)
	t.Cleanup(conn.Close)
	return conn
}
