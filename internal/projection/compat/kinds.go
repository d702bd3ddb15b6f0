package compat

// The kinds of change. Pipelines match on these names.
const (
	contractAdded       = "contract-added"
	contractRemoved     = "contract-removed"
	versionReused       = "version-reused"
	channelAdded        = "channel-added"
	channelRemoved      = "channel-removed"
	addressChanged      = "address-changed"
	tokenDomainNarrowed = "token-domain-narrowed"
	tokenDomainWidened  = "token-domain-widened"
	filterAdded         = "filter-added"
	filterRemoved       = "filter-removed"
	filterChanged       = "filter-changed"
	operationAdded      = "operation-added"
	operationRemoved    = "operation-removed"
	operationChanged    = "operation-changed"
	messageAdded        = "message-added"
	messageRemoved      = "message-removed"
	messageChanged      = "message-changed"
	payloadChanged      = "payload-changed"
	headersChanged      = "headers-changed"
	accessChanged       = "access-changed"
	behaviourAdded      = "behaviour-added"
	behaviourRemoved    = "behaviour-removed"
	behaviourChanged    = "behaviour-changed"
)
