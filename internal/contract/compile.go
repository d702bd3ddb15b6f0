package contract

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
)

// Compile reads and checks a bundle. The bundle is nil exactly when a finding is an error.
func Compile(options Options) (*Bundle, Findings) { return load(options).compile(options) }

// Files is a bundle that has been read, and can be compiled with any number of options, also at the same time.
type Files struct{ loader *loader }

// Load reads the files under a path. What is wrong with them is reported by Files.Compile.
func Load(path, lockSHA256 string) Files {
	return Files{load(Options{Path: path, LockSHA256: lockSHA256})}
}

// LoadDocuments is Load for files that are given as text, by name.
func LoadDocuments(documents map[string]string, lockSHA256 string) Files {
	return Files{load(Options{Documents: documents, LockSHA256: lockSHA256})}
}

// Compile is the package's Compile, for options with the files and lock digest that were loaded.
func (f Files) Compile(options Options) (*Bundle, Findings) { return f.loader.compile(options) }

// Environments returns the names of the environments that the contracts define, sorted.
func (f Files) Environments() []string { return f.loader.environments() }

// Check is Compile for an author: it accepts any number of bindings and, unless an environment is chosen,
// also compiles each one that the contracts define. It takes a filter that matches nothing for a typo, where
// Compile leaves that to the planner.
func Check(options Options) (*Bundle, Findings) {
	return CheckWith(options, func(*Bundle) Findings { return nil })
}

// CheckWith is Check with one more rule, which is run on each environment that compiles.
func CheckWith(options Options, rule func(*Bundle) Findings) (*Bundle, Findings) {
	options.AnyBinding, options.checking = true, true
	l := load(options)
	compile := func() (*Bundle, Findings) {
		bundle, findings := l.compile(options)
		if bundle != nil {
			findings.Add(rule(bundle)...)
		}
		return bundle, findings
	}
	bundle, findings := compile()
	var others []string
	if options.Environment == "" {
		others = l.environments()
	}
	options.Binding = "" // An environment may have another.
	for _, options.Environment = range others {
		_, more := compile()
		for _, f := range more {
			if !findings.Has(f.Code, f.Position) {
				findings.Add(finding.New(f.Code, f.Position, "In the environment %s: %s", options.Environment, f.Problem).WithFix("%s", f.Fix).As(f.Severity))
			}
		}
	}
	if findings.Sort(); findings.Failed() {
		return nil, findings
	}
	return bundle, findings
}

func (l *loader) environments() []string {
	var names []string
	for _, s := range l.sources {
		names = append(names, s.profile.Get("environments").Keys()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// compiler is one compilation of loaded files. A lookup that fails returns nil, and has reported why unless
// the cause was reported before: one mistake makes one finding.
type compiler struct {
	*loader
	log     finding.Log
	options Options
	units   []*unit
	byID    map[string]*unit
	unitOf  map[*source]*unit
	// used holds the parameters that something names.
	used map[string]bool
	// notTokens holds the parameters that a name or subject holds, and whose value cannot stand there.
	notTokens map[string]bool
	// substituted names the parameter that gave the value at each position.
	substituted map[finding.Position]string
	// bindings holds those that the bundle's contracts name.
	bindings []string
	// deployed is the binding that selection is narrowed to, or nil for any.
	deployed *string
	places   map[string]account.Place
	// misplaced holds the bindings whose account or domain has a mistake.
	misplaced   map[string]bool
	crossings   []*Crossing
	deployments map[string]*deployment
	// estate returns the flow between the streams of all bindings.
	estate func() *flow.Estate
	// acknowledgers holds those of each binding that has been asked about.
	acknowledgers map[string]*acknowledgers
	// whole is nil unless the loader holds only a part of the bundle.
	whole *survey
	// sharedEntries holds profile entries by the definition of their channel.
	sharedEntries map[*node]profileEntry
	// messages keeps what several channels or operations refer to from being read again.
	messages map[*node][]*Message
	// fingerprints holds the digest of each schema that has been compared.
	fingerprints map[*node]string
	// schemaSize adds up the buckets' schemas, which the definitions hold written out.
	schemaSize int
	// lastUnresolved is the finding of the last reference that follow could not follow.
	lastUnresolved *finding.Finding
}

// unit is a contract that is being compiled. Its maps hold nil for an entry that has a mistake.
type unit struct {
	*Contract
	*source
	root, environment *node
	servers           servers
	// unresolvedOperations says why an operation is nil, where a reference is the cause.
	unresolvedOperations map[string]*finding.Finding

	// namedIDs holds the ids of the contracts that it refers to, present or not.
	namedIDs []string

	imports      map[string]*unit
	tokenTypes   map[string]*TokenType
	channels     map[string]*channel
	channelAt    map[*node]*channel
	channelList  []*channel
	operations   map[string]*operation
	entries      map[topology.Kind]map[string]*object
	objectList   []*object
	adapters     map[string]*Adapter
	interactions map[string]*Interaction
	usedStores   []usedStore
	// wanted is Selected before a binding is chosen.
	wanted bool
}

func (l *loader) compile(options Options) (*Bundle, Findings) {
	if len(options.Select) > 0 && len(l.sources) > 0 && !options.checking {
		return l.compileSelection(options)
	}
	return l.newCompiler(options).run()
}

func (l *loader) newCompiler(options Options) *compiler {
	return &compiler{
		places: map[string]account.Place{}, misplaced: map[string]bool{}, acknowledgers: map[string]*acknowledgers{},
		notTokens: map[string]bool{}, substituted: map[finding.Position]string{},
		loader: l, options: options, byID: map[string]*unit{}, unitOf: map[*source]*unit{},
		used: map[string]bool{}, sharedEntries: map[*node]profileEntry{}, messages: map[*node][]*Message{}, fingerprints: map[*node]string{},
	}
}

func (c *compiler) run() (*Bundle, Findings) {
	l := c.loader
	c.log.Add(l.log.List()...)
	if len(l.sources) == 0 && c.whole == nil {
		return nil, c.log.List()
	}
	bundle := &Bundle{Digest: l.digest(), Locked: l.files.Lock != nil}
	for _, s := range l.sources {
		bundle.Contracts = append(bundle.Contracts, c.newUnit(s).Contract)
	}
	c.checkEnvironment()
	binding, chosen := c.chooseBinding()
	c.readPlaces()
	// Contracts refer to each other, so each step runs on all of them before the next starts.
	c.each(c.readImports, c.readTokenTypes, c.shareProfileEntries, c.readServers, c.readChannels, c.readOperations, c.readStreams)
	c.each(c.readUsedStores, c.resolveOrigins, c.readConsumers)
	c.checkSelect(binding)
	bundle.Deployments = c.deploy()
	c.each(c.readTransports, c.readAdapters, c.readInteractions, c.readPipelines, c.readWorkflows)
	c.checkChannelOverlaps(c.readLinks())
	c.checkRequests()
	c.checkParametersUsed()
	c.each(noteUnknownOperations)
	c.warnOfUnresolved()
	if len(c.notTokens) > 0 {
		return nil, c.tokenFindings()
	}
	findings := c.log.List()
	if c.nameParameters(findings); findings.Failed() {
		return nil, findings
	}
	c.releaseUnselected()
	bundle.Places, bundle.Crossings = c.places, c.crossings
	if chosen {
		bundle.Definitions = bundle.Deployment(binding)
	}
	return bundle, findings
}

func (c *compiler) each(steps ...func(*unit)) {
	for _, step := range steps {
		for _, u := range c.units {
			step(u)
		}
	}
}

func (c *compiler) newUnit(s *source) *unit {
	root := s.file.Root
	info := c.mapping(root, "info")
	u := &unit{source: s, root: root, Contract: &Contract{
		Version: c.text(info, "version"), Title: c.text(info, "title"), Description: c.text(info, "description"),
		File: s.file.Name, Digest: s.file.Digest, Profile: s.version, Position: root.Key("asyncapi").Position(),
	}}
	u.Contact = c.readContact(info)
	if c.options.Environment != "" {
		u.environment = s.profile.Get("environments", c.options.Environment)
	}
	problem := c.unresolvedIn(func() {
		if u.ID = c.text(root, "id"); u.ID == "" {
			u.ID = cmp.Or(c.text(c.mapping(root, "info"), "title"), path.Base(u.File))
		}
	})
	if u.hasObjects() { // The id marks them.
		c.log.Add(problem)
	}
	switch other := c.byID[u.ID]; {
	case other == nil || other.Profile == Plain:
		c.byID[u.ID] = u
	case u.Profile == Plain, u.Profile == Draft && other.Profile == Draft && u.Version != other.Version:
	default:
		c.report(finding.ContractIdentity, cmp.Or(root.Get("id"), info.Get("title"), root), "%s is also the contract %q.", other.file.Path, u.ID).
			WithFix("Give each contract an id of its own; one without is known by its title.")
	}
	c.readDeployment(u)
	c.units, c.unitOf[s] = append(c.units, u), u
	return u
}

func (c *compiler) report(code finding.Code, at *node, format string, args ...any) *finding.Finding {
	return c.log.Report(code, at.Position(), format, args...)
}

// entries yields a mapping's entries, until there are more findings than will be shown.
func (c *compiler) entries(mapping *node) iter.Seq2[*node, *node] {
	return func(yield func(key, value *node) bool) {
		for key, value := range mapping.Entries() {
			if c.log.Full() || !yield(key, value) {
				return
			}
		}
	}
}

// find returns what the text of name is the key of.
func find[T any](c *compiler, declared map[string]*T, name *node, code finding.Code, what, section string) *T {
	item, ok := declared[name.Text()]
	if !ok && name.Text() != "" && !c.log.Full() {
		c.report(code, name, "There is no %s %q.", what, name.Text()).
			WithFix("%s", finding.Suggest(name.Text(), slices.Sorted(maps.Keys(declared)), "declare it under "+section))
	}
	return item
}

// holder returns the contract that a reference such as {contract: id, stream: key} is to, and the key in it.
// Text alone is a key in u.
func (c *compiler) holder(u *unit, reference *node, what string) (*unit, *node) {
	name := reference.Get("contract")
	if name == nil {
		return u, reference
	}
	other, ok := u.imports[name.Text()]
	if !ok && u.Profile == V1 {
		if other, ok = c.byID[name.Text()]; !slices.Contains(u.namedIDs, name.Text()) {
			u.namedIDs = append(u.namedIDs, name.Text())
		}
	}
	if !ok && !c.partial() && !c.log.Full() {
		known := slices.Collect(maps.Keys(u.imports))
		if u.Profile == V1 {
			known = slices.AppendSeq(known, c.contractIDs())
		}
		c.report(finding.ReferenceNotFound, name, "There is no contract %q in the bundle or among the imports.", name.Text()).
			WithFix("%s", finding.Suggest(name.Text(), slices.Sorted(slices.Values(known)), "add it to imports"))
	}
	return other, reference.Get(what)
}
