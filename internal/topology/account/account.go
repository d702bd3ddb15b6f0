// Package account holds what NATS accounts export to and import from each other, under the names of an account's JWT.
package account

// Type says which way the messages of an export or import travel.
type Type string

// The types.
const (
	// Stream messages go from the exporter to the importer.
	Stream Type = "stream"
	// Service messages go from the importer to the exporter, and their replies come back.
	Service Type = "service"
)

// ResponseType says how many replies a service may send to one request.
type ResponseType string

// The response types. A stream export has none.
const (
	Singleton ResponseType = "Singleton"
	Streamed  ResponseType = "Stream"
)

// Account is the exports and imports of one account.
type Account struct {
	// Name is the account's name in the contracts, and in a server's configuration.
	Name string `json:"-"`
	// PublicKey names the account in operator mode. It is empty where none was given.
	PublicKey string   `json:"public_key,omitempty"`
	Exports   []Export `json:"exports"`
	Imports   []Import `json:"imports"`
}

// Export offers subjects to the accounts that it lists, and to no other.
type Export struct {
	Subject      string       `json:"subject"`
	Type         Type         `json:"type"`
	ResponseType ResponseType `json:"response_type,omitempty"`
	// Accounts holds the names of the importers. In operator mode each needs an activation token.
	Accounts []string `json:"accounts"`
	// Reason says what in the contracts needs the export.
	Reason string `json:"reason"`
}

// Import takes subjects that another account exports.
type Import struct {
	// Account is the name of the exporter.
	Account string `json:"account"`
	// Subject is the subject in the exporter's account.
	Subject string `json:"subject"`
	// LocalSubject is the subject in the importer's account, or empty where that is Subject. It may hold $1, $2 and so
	// on, which stand for the wildcards of Subject.
	LocalSubject string `json:"local_subject,omitempty"`
	Type         Type   `json:"type"`
	// Reason says what in the contracts needs the import.
	Reason string `json:"reason"`
}
