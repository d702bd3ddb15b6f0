package contract

// part reads the keys of a mapping whose structure has been checked.
type part struct{ *node }

func (p part) text(key string) string { return p.Get(key).Text() }

func (p part) int(key string) int64 { return intOr(p.Get(key), 0) }

func (p part) part(key string) part { return part{p.Get(key)} }

// describeInteraction copies the rules of an interaction, which refer to nothing, into the model.
func describeInteraction(u *unit, key, entry *node) *Interaction {
	p := part{entry}
	audience, dispatch, correlation := p.part("audience"), p.part("dispatch"), p.part("correlation")
	return &Interaction{
		Contract: u.Contract, Key: key.Text(), Position: key.Position(), Aggregation: p.text("aggregation"),
		Bindings: describeBindings(entry.Get("bindings")), Delivery: describeDelivery(p.part("delivery")), Completion: describeCompletion(p.part("completion")),
		Audience: Audience{
			Kind: audience.text("kind"), Input: audience.text("input"), ScopeInput: audience.text("scopeInput"),
			Resolver: audience.text("resolver"), Authorization: audience.text("authorization"), Membership: audience.text("membership"),
			IncludeSender: audience.Get("includeSender").True(), Offline: audience.text("offline"),
			LateJoiners: audience.text("lateJoiners"), OnRevocation: audience.text("onRevocation"),
		},
		Dispatch: Dispatch{
			Mode: dispatch.text("mode"), BranchKey: dispatch.text("branchKey"), TargetParameter: dispatch.text("targetParameter"),
			BranchesInput: dispatch.text("branchesInput"), Selector: dispatch.text("selector"),
		},
		Correlation: Correlation{
			Operation: correlation.text("operation"), Branch: correlation.text("branch"), Attempt: correlation.text("attempt"),
			Peer: correlation.text("peer"), Fence: correlation.text("fence"), Verifier: correlation.text("verifier"),
		},
	}
}

func describeDelivery(p part) Delivery {
	d := Delivery{
		Mode: p.text("mode"), State: p.text("state"), Restart: p.text("restart"), Adapter: p.text("adapter"), StateStore: p.text("stateStore"),
		MaxAttempts: p.int("maxAttempts"), RetryBackoffMs: p.int("retryBackoffMs"),
		RecoveryGraceMs: p.int("recoveryGraceMs"), SettlementGraceMs: p.int("settlementGraceMs"),
	}
	if o := p.part("ownership"); o.node != nil {
		d.Ownership = &Ownership{Adapter: o.text("adapter"), LeaseMs: o.int("leaseMs"), RenewEveryMs: o.int("renewEveryMs"), OnLoss: o.text("onLoss")}
	}
	return d
}

func describeCompletion(p part) Completion {
	c := Completion{
		Mode: p.text("mode"), Unit: p.text("unit"), Count: p.int("count"), DeadlineMs: p.int("deadlineMs"),
		OnTimeout: p.text("onTimeout"), OnImpossible: p.text("onImpossible"), LateResults: p.text("lateResults"),
		Remaining: p.text("remaining"), WaitFor: p.text("waitFor"), CancelTimeoutMs: p.int("cancelTimeoutMs"),
	}
	if s := p.part("success"); s.node != nil {
		c.Success = &Success{Field: s.text("field"), Equals: s.Get("equals").JSON()}
	}
	if f := p.part("fraction"); f.node != nil {
		c.Fraction = &Fraction{Numerator: f.int("numerator"), Denominator: f.int("denominator")}
	}
	return c
}

func describeBindings(bindings *node) Bindings {
	describe := func(sources *node) (all []Binding) {
		for target, source := range sources.Entries() {
			b := Binding{Target: target.Text(), From: "literal", Literal: source.Get("literal").JSON()}
			for _, from := range []string{"input", "context", "branch", "stageInput"} {
				if name := source.Get(from); name != nil {
					b.From, b.Name = from, name.Text()
				}
			}
			all = append(all, b)
		}
		return all
	}
	return Bindings{Subject: describe(bindings.Get("subject")), Payload: describe(bindings.Get("payload"))}
}
