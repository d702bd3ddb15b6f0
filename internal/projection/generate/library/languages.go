package library

import (
	"fmt"
	"strings"
	"unicode"
)

// Language is a language that a library can be written in.
type Language struct {
	name string
	// folder holds its templates, and moduleFile is the format of the path of a contract's module.
	folder, moduleFile string
	// files holds the path of each other file. Its template has the same name, with .tmpl added.
	files []string
	// packageName is the pattern that the name of a package must match.
	packageName string

	moduleName, typeName, channelName, constantName, memberName, variantName func(string) string
	syntax
}

// Rust writes a crate.
func Rust() *Language {
	escaped := func(spell func(string) string) func(string) string {
		return func(name string) string {
			switch identifier := spell(name); {
			case among(identifier, " crate self Self super "): // These have no raw form.
				return identifier + "_"
			case among(identifier, rustKeywords):
				return "r#" + identifier
			default:
				return identifier
			}
		}
	}
	return &Language{
		name: "Rust", folder: "rust", moduleFile: "src/contracts/%s.rs", packageName: `^[a-z][a-z0-9_-]*$`,
		files:      []string{"Cargo.toml", "rustfmt.toml", "src/lib.rs", "src/runtime.rs", "src/descriptors.rs"},
		moduleName: escaped(snake), typeName: escaped(pascal), channelName: escaped(pascal),
		constantName: screaming, memberName: escaped(snake), variantName: escaped(pascal),
		syntax: syntax{
			text: "&'static str", integer: "i64", boolean: "bool", listType: pair{"&'static [", "]"}, optionalType: pair{"Option<", ">"},
			contractType: "&'static Contract", contract: "&super::CONTRACT",
			list: pair{"&[", "]"}, some: pair{"Some(", ")"}, none: "None", recordPrefix: "crate::",
		},
	}
}

// TypeScript writes an npm package.
func TypeScript() *Language {
	escaped := func(reserved string) func(string) string {
		return func(name string) string {
			identifier := camel(name)
			if among(identifier, reserved) {
				return identifier + "_"
			}
			return identifier
		}
	}
	// A keyword may name a property, but what every object inherits cannot be an optional one.
	member := escaped(" constructor hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString valueOf ")
	return &Language{
		name: "TypeScript", folder: "typescript", moduleFile: "src/contracts/%s.ts", packageName: `^(@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*$`,
		files:      []string{"package.json", "tsconfig.json", "src/index.ts", "src/runtime.ts", "src/descriptors.ts"},
		moduleName: escaped(typeScriptKeywords), typeName: pascal, channelName: member,
		constantName: member, memberName: member, variantName: quote,
		syntax: syntax{
			text: "string", integer: "number", boolean: "boolean", listType: pair{"readonly ", "[]"},
			contractType: "Contract", contract: "contract", list: pair{"[", "]"},
		},
	}
}

const (
	rustKeywords = " abstract as async await become box break const continue do dyn else enum extern false final fn for gen if impl in" +
		" let loop macro match mod move mut override priv pub ref return static struct trait true try type typeof unsafe unsized" +
		" use virtual where while yield "
	typeScriptKeywords = " arguments await break case catch class const continue debugger default delete do else enum eval export extends" +
		" false finally for function if implements import in instanceof interface let new null package private protected public" +
		" return static super switch this throw true try typeof undefined var void while with yield "
)

func among(word, spaced string) bool { return strings.Contains(spaced, " "+word+" ") }

// quote returns a string literal, which both languages spell alike.
func quote(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out.WriteByte('\\')
			out.WriteRune(r)
		case r == '\n':
			out.WriteString(`\n`)
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\u{%x}`, r)
		}
	}
	out.WriteByte('"')
	return out.String()
}
