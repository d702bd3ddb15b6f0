package accounts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// Config returns the text for the account's block in a server's configuration.
func Config(a account.Account) string {
	var out bytes.Buffer // It doubles, where a strings.Builder would copy a long text many times over.
	out.WriteString("exports: [\n")
	for _, e := range a.Exports {
		importers := make([]string, len(e.Accounts))
		for i, name := range e.Accounts {
			importers[i] = quote(name)
		}
		fmt.Fprintf(&out, "  # %s\n  {%s: %s, accounts: [%s]", e.Reason, e.Type, quote(e.Subject), strings.Join(importers, ", "))
		if e.ResponseType == account.Streamed {
			fmt.Fprintf(&out, ", response_type: %s", e.ResponseType)
		}
		out.WriteString("}\n")
	}
	out.WriteString("]\nimports: [\n")
	for _, m := range a.Imports {
		fmt.Fprintf(&out, "  # %s\n  {%s: {account: %s, subject: %s}", m.Reason, m.Type, quote(m.Account), quote(m.Subject))
		if m.LocalSubject != "" {
			fmt.Fprintf(&out, ", to: %s", quote(m.LocalSubject))
		}
		out.WriteString("}\n")
	}
	out.WriteString("]\n")
	return out.String()
}

// quote writes a string of the server's configuration, which knows \x but not \u.
func quote(value string) string {
	var out strings.Builder
	out.Grow(len(value) + len(`""`))
	out.WriteByte('"')
	for _, b := range []byte(value) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&out, `\x%02x`, b)
		} else {
			out.WriteByte(b)
		}
	}
	out.WriteByte('"')
	return out.String()
}

type jwtExport struct {
	Name         string               `json:"name"`
	Subject      string               `json:"subject"`
	Type         account.Type         `json:"type"`
	TokenReq     bool                 `json:"token_req"`
	ResponseType account.ResponseType `json:"response_type,omitempty"`
}

type jwtImport struct {
	Name         string       `json:"name"`
	Account      string       `json:"account"`
	Subject      string       `json:"subject"`
	LocalSubject string       `json:"local_subject,omitempty"`
	Type         account.Type `json:"type"`
}

// JWTJSON returns, by the name of each account, the exports and imports under nats in its claims. An import names an
// exporter that has no public key by its name, and lacks the token that only the exporter can sign.
func JWTJSON(accounts []account.Account) map[string]string {
	var encoder jsonEncoder
	keys, documents := make(map[string]string, len(accounts)), make(map[string]string, len(accounts))
	for _, a := range accounts {
		keys[a.Name] = cmp.Or(a.PublicKey, a.Name)
	}
	for _, a := range accounts {
		claims := struct {
			Exports []jwtExport `json:"exports"`
			Imports []jwtImport `json:"imports"`
		}{make([]jwtExport, len(a.Exports)), make([]jwtImport, len(a.Imports))}
		for i, e := range a.Exports {
			claims.Exports[i] = jwtExport{Name: e.Subject, Subject: e.Subject, Type: e.Type, TokenReq: true, ResponseType: e.ResponseType}
		}
		for i, m := range a.Imports {
			claims.Imports[i] = jwtImport{Name: m.Subject, Account: keys[m.Account], Subject: m.Subject, LocalSubject: m.LocalSubject, Type: m.Type}
		}
		documents[a.Name] = encoder.encode(claims, "")
	}
	return documents
}

// jsonEncoder writes indented JSON through buffers that it reuses. The indentation of a json.Encoder grows its own
// by a quarter at a time, which for megabytes costs more than the encoding.
type jsonEncoder struct{ compact, indented bytes.Buffer }

// encode returns the value and a newline. Each line but the first starts with the prefix.
func (e *jsonEncoder) encode(value any, prefix string) string {
	e.compact.Reset()
	e.indented.Reset()
	encoder := json.NewEncoder(&e.compact)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Text and lists always encode.
	_ = json.Indent(&e.indented, e.compact.Bytes(), prefix, "  ")
	return e.indented.String()
}

// listing returns accounts.json. It encodes one account at a time, so that no buffer grows with their number.
func listing(accounts []account.Account) string {
	var encoder jsonEncoder
	member := func(value any) string { return strings.TrimSuffix(encoder.encode(value, "  "), "\n") }
	parts, separator := []string{"{"}, "\n  "
	for _, a := range accounts {
		a.Exports, a.Imports = orEmpty(a.Exports), orEmpty(a.Imports)
		parts, separator = append(parts, separator, member(a.Name), ": ", member(a)), ",\n  "
	}
	return strings.Join(append(parts, "\n}\n"), "")
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// Files returns accounts.json, and NAME.conf and NAME.jwt.json for each account.
func Files(accounts []account.Account) (map[string]string, error) {
	files, folded := map[string]string{"accounts.json": listing(accounts)}, map[string]string{}
	claims := JWTJSON(accounts)
	for _, a := range accounts {
		stem := url.QueryEscape(a.Name)
		if other, taken := folded[strings.ToLower(stem)]; taken {
			return nil, fmt.Errorf("the accounts %s and %s would share files where case is ignored; rename one", text.Quote(other), text.Quote(a.Name))
		}
		folded[strings.ToLower(stem)] = a.Name
		files[stem+".conf"] = "# Generated by terraform-provider-natscontract. DO NOT EDIT.\n" + Config(a)
		files[stem+".jwt.json"] = claims[a.Name]
	}
	return files, nil
}
