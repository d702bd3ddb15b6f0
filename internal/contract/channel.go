package contract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/native"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

func intOr(n *node, otherwise int64) int64 {
	if number, ok := n.Int(); ok {
		return number
	}
	return otherwise
}

func texts(list *node) []string {
	all := make([]string, list.Len())
	for i, item := range list.Items() {
		all[i] = item.Text()
	}
	return all
}

func (c *compiler) readTokenTypes(u *unit) {
	u.tokenTypes = map[string]*TokenType{}
	for key, entry := range c.entries(u.profile.Get("tokenTypes")) {
		if u.tokenTypes[key.Text()] = nil; u.invalid[entry] {
			continue
		}
		domain, err := domainOf(entry)
		if err != nil {
			c.report(finding.TokenDomain, key, "The token type %q cannot be used: %v.", key.Text(), err).WithFix("Correct its values, prefix or lengths.")
			continue
		}
		tokenType := &TokenType{Name: key.Text(), Domain: domain}
		u.tokenTypes[key.Text()], u.TokenTypes = tokenType, append(u.TokenTypes, tokenType)
	}
}

func domainOf(tokenType *node) (subject.Domain, error) {
	if values := tokenType.Get("values"); values != nil {
		return subject.Enum(texts(values)...)
	}
	return subject.Token(subject.Pattern{
		Prefix: tokenType.Get("prefix").Text(), Alphabet: cmp.Or(subject.Alphabet(tokenType.Get("alphabet").Text()), subject.ASCII),
		FirstLetter: tokenType.Get("first").Text() == "letter",
		MinLength:   int(intOr(tokenType.Get("minLength"), 1)), MaxLength: int(intOr(tokenType.Get("maxLength"), subject.MaxTokenLength)),
	})
}

// profileEntry is a channel's part of a profile, and the contract whose token types it names.
type profileEntry struct {
	entry  *node
	holder *unit
}

func (p profileEntry) invalid() bool { return p.holder.invalid[p.entry] }

// shareProfileEntries lets a contract that refers to a channel take its token types and filters with it. The
// entry of the contract that defines the channel wins over those of others that refer to it.
func (c *compiler) shareProfileEntries(u *unit) {
	for key, entry := range u.profile.Get("channels").Entries() {
		definition := c.follow(c.follow(u.root.Get("channels")).Get(key.Text()))
		if _, taken := c.sharedEntries[definition]; definition != nil && (!taken || definition.File() == u.file) {
			c.sharedEntries[definition] = profileEntry{entry, u}
		}
	}
}

// channel is a Channel with the places that findings point to.
type channel struct {
	*Channel
	unit *unit
	// at is the address or, where there is none, the key.
	key, at, definition *node
	// address is nil where there is none.
	address *node
	profileEntry
	// written holds every parameter of the address, those with a value too.
	written []Parameter
	// v2 is set if the definition is AsyncAPI 2, which holds the channel's operations too.
	v2           bool
	v2Operations []v2Operation
	// operated is set if an operation or reply is on it, and sent if the application publishes on it.
	operated, sent bool
	// fromBinding is set if the address is the subject of the nats binding. Slashed is set if it has a / that may
	// have been meant as a separator.
	fromBinding, slashed bool
	// unresolved is the finding of a reference that leaves its subjects unknown, and unresolvedOperation of one that
	// hides an AsyncAPI 2 operation.
	unresolved, unresolvedOperation *finding.Finding
	// broken is set where a reported mistake leaves its subjects unknown.
	broken bool
}

func (ch *channel) parameter(name string) *Parameter {
	if i := slices.IndexFunc(ch.written, func(p Parameter) bool { return p.Name == name }); i >= 0 {
		return &ch.written[i]
	}
	return nil
}

func (ch *channel) parameterNames() []string {
	names := make([]string, len(ch.written))
	for i, p := range ch.written {
		names[i] = p.Name
	}
	return names
}

func (ch *channel) suggestParameter(name string) string {
	return finding.Suggest(name, ch.parameterNames(), "add it to the address")
}

func (ch *channel) domains() map[string]subject.Domain {
	domains := make(map[string]subject.Domain, len(ch.written))
	for _, p := range ch.written {
		domains[p.Name] = p.Domain
	}
	return domains
}

func (c *compiler) readChannels(u *unit) {
	var all *node
	u.Unresolved = c.unresolvedIn(func() { all = c.mapping(u.root, "channels") })
	u.channels, u.channelAt = make(map[string]*channel, all.Len()), make(map[*node]*channel, all.Len())
	for key, written := range c.entries(all) {
		if u.v2 {
			c.readV2Channel(u, all, key, written)
		} else {
			c.readChannel(u, key.Text(), key, written, nil)
		}
	}
	for key := range c.entries(u.profile.Get("channels")) {
		if ch := find(c, u.channels, key, finding.ChannelReference, "AsyncAPI channel", "the document's channels"); ch != nil {
			c.use(ch)
		}
	}
}

// readChannel takes the address of a channel from its definition, unless one is given.
func (c *compiler) readChannel(u *unit, name string, key, written, address *node) *channel {
	before := c.log.Errors()
	ch := &channel{unit: u, key: key, profileEntry: profileEntry{u.profile.Get("channels", name), u}}
	ch.unresolved = c.unresolvedIn(func() {
		ch.definition = c.as(document.Map, name, written)
		if ch.address = address; address == nil {
			ch.address = v2Address(ch.definition)
		}
		if ch.v2 = ch.address != nil; !ch.v2 {
			ch.address = c.of(document.String, ch.definition, "address")
		}
	})
	definition := ch.definition
	ch.at = cmp.Or(ch.address, key)
	ch.Channel = &Channel{Contract: u.Contract, Key: name, Title: c.text(definition, "title"), Description: c.description(layers{definition}), Position: key.Position()}
	// Several keys of AsyncAPI 2 may share a definition, each with parameters of its own.
	if shared, ok := c.sharedEntries[definition]; ok && ch.entry == nil && u.Profile == V1 && ch.address != nil && !u.v2 {
		ch.profileEntry = shared
	}
	ch.broken = c.log.Errors() > before || ch.invalid()
	if ch.OtherProtocol = c.otherProtocolOf(ch); ch.OtherProtocol == "" {
		c.readSubjects(ch)
	} else {
		ch.Address = c.bindOpen(ch.address.Text())
	}
	if ch.v2 {
		ch.v2Operations = c.readV2Operations(ch)
	} else {
		ch.Messages = c.readMessages(u, c.mapping(definition, "messages"))
	}
	u.channels[name], u.channelList, u.Channels = ch, append(u.channelList, ch), append(u.Channels, ch.Channel)
	if u.channelAt[definition] == nil && definition != nil {
		u.channelAt[definition] = ch
	}
	return ch
}

// readSubjects reads the address of a NATS channel, its parameters and its filters.
func (c *compiler) readSubjects(ch *channel) {
	before := c.log.Errors()
	ch.unresolved = cmp.Or(ch.unresolved, c.unresolvedIn(func() {
		if c.preferBindingSubject(ch); ch.address != nil {
			c.readParameters(ch, c.mapping(ch.definition, "parameters"))
		}
	}))
	if ch.address == nil && !ch.broken && ch.unresolved == nil && ch.entry.Get("parameters").Len()+ch.entry.Get("filters").Len()+ch.entry.Get("publisherIdentity").Len() > 0 {
		c.report(finding.ParameterMapping, ch.unit.profile.Get("channels").Key(ch.Key), "The channel %q has no address, so it has no parameters or filters.", ch.Key).
			WithFix("Give it an address, or remove this entry.")
	}
	if ch.broken = ch.broken || c.log.Errors() > before || ch.unresolved != nil; ch.address != nil && !ch.broken {
		c.readFamily(ch)
	}
	if ch.Family != nil {
		c.readFilters(ch)
	}
}

// readParameters binds the address, and gives each of its parameters a domain.
func (c *compiler) readParameters(ch *channel, declared *node) {
	u, address := ch.unit, c.dotted(ch, ch.address.Text())
	ch.slashed = !ch.fromBinding && strings.Contains(address, "/")
	ch.Address = native.Bind(address, func(name string) (string, bool) {
		if ch.parameter(name) == nil {
			ch.written = append(ch.written, c.readParameter(ch, name, declared))
		}
		return c.parameter(name)
	})
	if ch.fromBinding {
		declared = nil // They belong to the address, and the binding may have * in their place.
	}
	if u.Profile == Plain || ch.invalid() {
		return
	}
	if u.Profile == Draft && ch.entry == nil {
		c.report(finding.ParameterMapping, ch.at, "The channel %q has no entry in the profile.", ch.Key).WithFix("Add it under the profile's channels, with its parameters.")
		return
	}
	for _, listed := range []*node{declared, ch.entry.Get("parameters")} {
		for key := range listed.Entries() {
			if ch.parameter(key.Text()) == nil {
				c.report(finding.ParameterMapping, key, "The address %q has no parameter {%s}.", ch.at.Text(), key.Text()).WithFix("%s", ch.suggestParameter(key.Text()))
			}
		}
	}
	if peer := ch.entry.Get("publisherIdentity", "peerParameter"); peer != nil {
		if ch.PublisherParameter = peer.Text(); ch.parameter(peer.Text()) == nil {
			c.report(finding.IdentityParameter, peer, "The channel %q has no parameter {%s}.", ch.Key, peer.Text()).WithFix("%s", ch.suggestParameter(peer.Text()))
		}
	}
}

func (c *compiler) readParameter(ch *channel, name string, declared *node) Parameter {
	u, definition := ch.unit, c.mapping(declared, name)
	p := Parameter{Name: name, Description: c.prose(definition, "description")}
	enum := c.of(document.List, definition, "enum")
	values := texts(enum)
	if ch.v2 {
		schema := c.follow(definition.Get("schema"))
		enum, values = c.v2Values(schema)
		p.Description = cmp.Or(p.Description, c.prose(schema, "description"))
	}
	if typeName := ch.entry.Get("parameters", name); typeName != nil {
		if p.TokenType = find(c, ch.holder.tokenTypes, typeName, finding.TokenType, "token type", "tokenTypes"); p.TokenType == nil {
			ch.broken = true
			return p
		}
		p.Domain = p.TokenType.Domain
	}
	if u.Profile != Draft {
		c.narrowToEnum(ch, &p, enum, values)
	} else if ch.entry != nil && !ch.invalid() && (p.TokenType == nil || declared.Key(name) == nil) {
		c.report(finding.ParameterMapping, ch.at, "The parameter {%s} is not declared in both the channel and its profile entry.", name).
			WithFix("List it under the channel's parameters, and give it a token type in the profile.")
	}
	if value, ok := c.options.Parameters[name]; ok && !p.Domain.Accepts(value) {
		c.report(finding.ParameterValue, ch.at, "The parameter %s is %q, but here it must be %s.", name, value, p.Domain).WithFix("Give another value, or widen the domain.")
	}
	return p
}

func (c *compiler) narrowToEnum(ch *channel, p *Parameter, enum *node, values []string) {
	if enum == nil {
		return
	}
	switch domain, err := subject.Enum(values...); {
	case err != nil && ch.unit.Profile == Plain:
		ch.broken = true
	case err != nil:
		c.report(finding.TokenDomain, enum, "The enum of {%s} cannot be used: %v.", p.Name, err).WithFix("List single tokens, with no dot, wildcard or whitespace.")
	case !p.Domain.Contains(domain):
		c.report(finding.TokenDomain, enum, "The enum of {%s} has a value that its token type refuses.", p.Name).WithFix("Each value must be %s.", p.Domain)
	case !domain.Equal(p.Domain):
		p.Domain, p.TokenType = domain, nil
	}
}

func (c *compiler) readFamily(ch *channel) {
	family, err := subject.ParseAddress(ch.Address, ch.domains())
	draft := ch.unit.Profile == Draft
	switch {
	case err == nil && draft && (family.Tail || slices.ContainsFunc(family.Parts, func(p subject.Part) bool { return p.Parameter == "" && !subject.BaseToken(p.Text) })):
		c.report(finding.SubjectGrammar, ch.at, "The address %q has a token with more than letters, digits, _ and -.", ch.Address).
			WithFix("Use a {parameter} in place of a wildcard, or move to version %s, which allows $, * and >.", V1)
	case ch.hasMQTTWildcard():
		return
	case err == nil:
		ch.Family = &family
		for _, name := range family.Parameters() {
			if p := ch.parameter(name); p != nil {
				ch.Parameters = append(ch.Parameters, *p)
			} else {
				ch.Parameters = append(ch.Parameters, Parameter{Name: name})
			}
		}
		return
	case ch.unit.Profile == Plain, !draft && strings.Contains(ch.address.Text(), "/"):
		return // An address that was not written for NATS matters only where subjects are needed.
	case ch.at.IsBareFold():
		c.report(finding.SubjectGrammar, ch.at, "YAML reads a bare > as empty text.").WithFix("Write '>'.")
	default:
		c.report(finding.SubjectGrammar, ch.at, "%s", text.Sentence(err.Error())).WithFix("Write tokens with single dots between them, as in orders.{region}.created.")
	}
	ch.broken = true
}

// bindOpen binds the parameters that have a value, and leaves the others open.
func (c *compiler) bindOpen(text string) string { return native.Bind(text, c.parameter) }

func (c *compiler) readFilters(ch *channel) {
	for key, written := range ch.entry.Get("filters").Entries() {
		family, err := subject.ParseAddress(c.bindOpen(c.dotted(ch, written.Text())), ch.domains())
		stray := slices.IndexFunc(family.Parts, func(p subject.Part) bool { return p.Parameter != "" && ch.parameter(p.Parameter) == nil })
		switch {
		case err != nil || slices.ContainsFunc(family.Parts, func(p subject.Part) bool { return p.IsLiteral() && strings.ContainsAny(p.Text, "*>") }):
			c.report(finding.FilterGrammar, written, "%q is not a subject filter.", written.Text()).
				WithFix("Each token is a literal, a whole {parameter} or *; only the last may be >.")
		case stray >= 0:
			name := family.Parts[stray].Parameter
			c.report(finding.ParameterMapping, written, "The channel %q has no parameter {%s}.", ch.Key, name).WithFix("%s", ch.suggestParameter(name))
		case !family.Overlaps(*ch.Family):
			c.report(finding.FilterChannel, written, "The filter %q matches no subject of %s.", written.Text(), ch.Address).WithFix("Compare the two token by token.")
		default:
			ch.Filters = append(ch.Filters, Filter{Name: key.Text(), Family: family})
		}
	}
}
