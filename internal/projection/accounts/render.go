package accounts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/nats-io/nkeys"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// SetPublicKeys gives accounts their keys, by name: every account or none. An error never quotes a key, which may be a seed.
func SetPublicKeys(accounts []account.Account, keys map[string]string) error {
	if len(keys) == 0 {
		return nil
	}
	names := make([]string, len(accounts))
	for i, a := range accounts {
		names[i] = a.Name
	}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		if _, found := slices.BinarySearch(names, name); !found {
			return fmt.Errorf("no contract names the account %s. %s", text.Quote(name), strings.TrimSuffix(finding.Suggest(name, names, ""), "."))
		}
	}
	for i, name := range names {
		if accounts[i].PublicKey = keys[name]; !nkeys.IsValidPublicAccountKey(keys[name]) {
			return fmt.Errorf("the account %s has no valid public key; give its 56 characters, which start with A", text.Quote(name))
		}
	}
	return nil
}

// Config returns the text for the account's block in a server's configuration.
func Config(a account.Account) string {
	var out strings.Builder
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
	for _, b := range []byte(value) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&out, `\x%02x`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return `"` + out.String() + `"`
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
	keys, documents := map[string]string{}, map[string]string{}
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
		documents[a.Name] = encode(claims)
	}
	return documents
}

func encode(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // Text and lists always encode.
	return out.String()
}

// Files returns accounts.json, and NAME.conf and NAME.jwt.json for each account.
func Files(accounts []account.Account) (map[string]string, error) {
	files, byName, folded := map[string]string{}, map[string]account.Account{}, map[string]string{}
	claims := JWTJSON(accounts)
	for _, a := range accounts {
		stem := url.QueryEscape(a.Name)
		if other, taken := folded[strings.ToLower(stem)]; taken {
			return nil, fmt.Errorf("the accounts %s and %s would share files where case is ignored; rename one", text.Quote(other), text.Quote(a.Name))
		}
		a.Exports, a.Imports = append([]account.Export{}, a.Exports...), append([]account.Import{}, a.Imports...)
		folded[strings.ToLower(stem)], byName[a.Name] = a.Name, a
		files[stem+".conf"] = "# Generated by terraform-provider-natscontract. DO NOT EDIT.\n" + Config(a)
		files[stem+".jwt.json"] = claims[a.Name]
	}
	files["accounts.json"] = encode(byName)
	return files, nil
}
