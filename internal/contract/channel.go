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
	key, at *node
	profileEntry
	// written holds every parameter of the address, those with a value too.
	written []Parameter
	// sent is set if the application publishes on it.
	sent bool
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
	all := c.mapping(u.root, "channels")
	u.channels, u.channelAt = make(map[string]*channel, all.Len()), make(map[*node]*channel, all.Len())
	for key, written := range c.entries(all) {
		if u.channels[key.Text()] = nil; c.follow(written) != nil {
			c.readChannel(u, key.Text(), key, c.mapping(all, key.Text()))
		}
	}
	for key := range c.entries(u.profile.Get("channels")) {
		find(c, u.channels, key, finding.ChannelReference, "AsyncAPI channel", "the document's channels")
	}
}

func (c *compiler) readChannel(u *unit, name string, key, definition *node) *channel {
	before := c.log.Errors()
	address := c.of(document.String, definition, "address")
	ch := &channel{unit: u, key: key, at: cmp.Or(address, key), profileEntry: profileEntry{u.profile.Get("channels", name), u}, Channel: &Channel{
		Contract: u.Contract, Key: name, Title: c.text(definition, "title"), Description: c.description(layers{definition}), Position: key.Position(),
	}}
	if shared, ok := c.sharedEntries[definition]; ok && ch.entry == nil && u.Profile == V1 && address != nil {
		ch.profileEntry = shared
	}
	if address != nil {
		c.readParameters(ch, c.mapping(definition, "parameters"))
	} else if u.Profile != Plain && ch.entry.Get("parameters").Len()+ch.entry.Get("filters").Len()+ch.entry.Get("publisherIdentity").Len() > 0 {
		c.report(finding.ParameterMapping, u.profile.Get("channels").Key(name), "The channel %q has no address, so it has no parameters or filters.", name).
			WithFix("Give it an address, or remove this entry.")
	}
	if ch.broken = ch.broken || c.log.Errors() > before || ch.invalid(); address != nil && !ch.broken {
		c.readFamily(ch)
	}
	if ch.Family != nil {
		c.readFilters(ch)
	}
	ch.Messages = c.readMessages(u, c.mapping(definition, "messages"))
	u.channels[name], u.channelList, u.Channels = ch, append(u.channelList, ch), append(u.Channels, ch.Channel)
	if u.channelAt[definition] == nil && definition != nil {
		u.channelAt[definition] = ch
	}
	return ch
}

// readParameters binds the address, and gives each of its parameters a domain.
func (c *compiler) readParameters(ch *channel, declared *node) {
	u := ch.unit
	ch.Address = native.Bind(ch.at.Text(), func(name string) (string, bool) {
		if ch.parameter(name) == nil {
			ch.written = append(ch.written, c.readParameter(ch, name, declared))
		}
		return c.parameter(name)
	})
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
	p := Parameter{Name: name, Description: c.text(definition, "description")}
	if typeName := ch.entry.Get("parameters", name); typeName != nil {
		if p.TokenType = find(c, ch.holder.tokenTypes, typeName, finding.TokenType, "token type", "tokenTypes"); p.TokenType == nil {
			ch.broken = true
			return p
		}
		p.Domain = p.TokenType.Domain
	}
	if u.Profile != Draft {
		c.narrowToEnum(ch, &p, c.of(document.List, definition, "enum"))
	} else if ch.entry != nil && !ch.invalid() && (p.TokenType == nil || declared.Key(name) == nil) {
		c.report(finding.ParameterMapping, ch.at, "The parameter {%s} is not declared in both the channel and its profile entry.", name).
			WithFix("List it under the channel's parameters, and give it a token type in the profile.")
	}
	if value, ok := c.options.Parameters[name]; ok && !p.Domain.Accepts(value) {
		c.report(finding.ParameterValue, ch.at, "The parameter %s is %q, but here it must be %s.", name, value, p.Domain).WithFix("Give another value, or widen the domain.")
	}
	return p
}

func (c *compiler) narrowToEnum(ch *channel, p *Parameter, enum *node) {
	if enum == nil {
		return
	}
	switch domain, err := subject.Enum(texts(enum)...); {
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
	case ch.unit.Profile == Plain, !draft && strings.Contains(ch.Address, "/"):
		return // Another protocol's address matters only where subjects are needed.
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
		family, err := subject.ParseAddress(c.bindOpen(written.Text()), ch.domains())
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

// subjectsOf returns the subjects of a channel that is named at a node, where they are needed.
func (c *compiler) subjectsOf(ch *channel, at *node) *subject.Family {
	switch {
	case ch.Family != nil:
		return ch.Family
	case ch.broken && ch.unit.Profile != Plain:
	case ch.Address == "":
		c.report(finding.ChannelAddress, at, "The channel %q has no address, so its subjects are not known.", ch.Key).WithFix("Give it an address.")
	default:
		c.refuseAddress(ch, at)
	}
	return nil
}

func (c *compiler) refuseAddress(ch *channel, at *node) {
	if !strings.Contains(ch.Address, "/") {
		c.report(finding.ChannelAddress, at, "The address %q of the channel %q is not a NATS subject.", ch.Address, ch.Key).
			WithFix("Write tokens with dots between them, each a literal or a whole {parameter}.")
		return
	}
	c.report(finding.ChannelAddress, at, "The address %q of the channel %q has a /, which NATS does not take for a separator, so no subject is generated from it.", ch.Address, ch.Key).
		WithFix("Write the address as %s or, if the / is really part of a token, give the subjects in config.", strings.ReplaceAll(strings.Trim(ch.Address, "/"), "/", "."))
}
