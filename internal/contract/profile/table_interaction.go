package profile

func schemaPointer() *shape {
	return matching(`^#/components/schemas/[^/]+$`, "a pointer such as '#/components/schemas/Order', in quotes")
}

func jsonPointer() *shape {
	return matching(`^(?:/(?:[^~]|~[01])*)*$`, "a JSON Pointer such as /order/id, or '' for the whole value")
}

func expression() *shape {
	return matching(`^\$message\.payload#/`, "an expression such as $message.payload#/id")
}

func adapter() *shape {
	return record(
		required("kind", oneOf("audience", "authorization", "result-verifier", "aggregation", "transform", "selection",
			"delivery", "ownership", "state-store", "workflow"), "The adapter's role."),
		required("version", text(), "Version of its interface."),
		required("inputSchema", schemaPointer(), "What it takes."),
		required("outputSchema", schemaPointer(), "What it returns."),
		required("description", text(), "What it does."),
	)
}

func (d tableBuilder) bindings(sources ...field) *shape {
	source := record(sources...).and(
		optional("context", oneOf("contractId", "contractVersion", "contractDigest", "operationId", "principalId", "senderPeerId", "scopeId",
			"systemId", "accountId", "jetstreamDomain", "nowMs", "deadlineMs", "policyRevision"), "A property of the runtime context."),
		optional("literal", &shape{form: dataForm}, "A fixed value."),
	)
	source.where(always().one(source.names()...))
	payload := dictOf(source, 0)
	payload.key = jsonPointer()
	return record(
		d.requiredInDraft("subject", dictOf(source, 0), "Source of each parameter of the address."),
		d.requiredInDraft("payload", payload, "Source of each location in the payload."),
	)
}

func (d tableBuilder) interaction() *shape {
	return record(
		optional("requestOperation", text(), "The operation that sends requests."),
		optional("resultOperation", text(), "The operation that receives results."),
		optional("receiverOperation", d.reference("operation"), "The other side's operation that receives requests."),
		optional("senderOperation", d.reference("operation"), "The other side's operation that sends results."),
		required("inputs", dictOf(record(
			required("source", oneOf("argument", "generated"), "Whether the caller gives it."),
			optional("tokenType", text(), "Its token type."),
			optional("schema", schemaPointer(), "Its schema."),
		).where(always().one("tokenType", "schema")), 0), "Values that the interaction starts with."),
		required("bindings", d.bindings(
			optional("input", text(), "An input of the interaction."),
			optional("branch", oneOf("id", "peerId", "attempt", "fence", "input"), "A property of the branch."),
		), "How a request is built."),
		required("audience", audience(), "Who is addressed."),
		required("dispatch", dispatch(), "How the audience is turned into branches."),
		required("delivery", delivery(), "How hard each branch is tried."),
		required("correlation", record(
			required("operation", expression(), "Where the operation id is."),
			required("branch", expression(), "Where the branch id is."),
			required("attempt", expression(), "Where the attempt number is."),
			required("peer", expression(), "Where the peer id is."),
			required("fence", expression(), "Where the fence is."),
			optional("verifier", text(), "Adapter that verifies a result."),
		), "How a result is tied to its branch."),
		required("completion", completion(), "When the interaction is over."),
		optional("aggregation", text(), "Adapter that makes the output."),
	).where(
		when("dispatch.mode", "none").forbid("requestOperation"),
		unless("dispatch.mode", "none").need("requestOperation"),
		unless("completion.mode", "none").need("resultOperation", "correlation.verifier"),
		when("audience.offline", "include").fix("delivery.mode", "durable-per-recipient").fix("delivery.state", "durable"),
		when("dispatch.mode", "one-eligible").fix("completion.unit", "distinct-branches"),
	)
}

func audience() *shape {
	return record(
		required("kind", oneOf("peer", "group", "scope"), "One peer, a group, or everyone in a scope."),
		required("input", text(), "The input that names the audience."),
		required("scopeInput", text(), "The input that names the scope."),
		required("resolver", text(), "Adapter that lists the members."),
		required("authorization", text(), "Adapter that authorizes them."),
		required("membership", oneOf("snapshot-at-admission"), "When members are counted."),
		required("includeSender", &shape{form: booleanForm}, "Whether the sender is a member."),
		required("offline", oneOf("include", "exclude"), "Whether offline peers are members."),
		required("lateJoiners", oneOf("exclude"), "Whether later peers are members."),
		required("onRevocation", oneOf("cancel-open-branches"), "What losing authorization does."),
	)
}

func dispatch() *shape {
	return record(
		required("mode", oneOf("direct", "independent", "one-eligible", "branches", "none"), "Who gets a request."),
		required("branchKey", oneOf("recipient", "declared"), "What identifies a branch."),
		optional("targetParameter", text(), "The parameter of the address that names the recipient."),
		optional("branchesInput", text(), "The input that lists the branches."),
		optional("selector", text(), "Adapter that picks one recipient."),
	).where(
		unless("mode", "none").need("targetParameter"),
		when("mode", "direct", "independent", "one-eligible").fix("branchKey", "recipient"),
		when("mode", "one-eligible").need("selector"),
		when("mode", "branches", "none").need("branchesInput").fix("branchKey", "declared"),
	)
}

func delivery() *shape {
	return record(
		required("mode", oneOf("online-best-effort", "durable-per-recipient"), "Whether requests wait for their recipients."),
		required("state", oneOf("memory", "durable"), "Where progress is kept."),
		required("restart", oneOf("fail-unknown", "resume"), "What a restart does."),
		required("maxAttempts", integer(1, 16), "Most attempts for a branch."),
		required("retryBackoffMs", integer(0, maxSafe), "Wait between attempts."),
		required("recoveryGraceMs", integer(0, maxSafe), "Time allowed for recovery after the deadline."),
		required("settlementGraceMs", integer(0, maxSafe), "Time allowed for branches to settle."),
		optional("adapter", text(), "Adapter that delivers."),
		optional("stateStore", text(), "Adapter that keeps progress."),
		optional("ownership", record(
			required("adapter", text(), "Adapter that grants leases."),
			required("leaseMs", integer(1, maxSafe), "Length of a lease."),
			required("renewEveryMs", integer(1, maxSafe), "Interval of renewals."),
			required("onLoss", oneOf("retry"), "What losing a lease does."),
		), "The lease under which one instance works on a branch."),
	).where(
		when("mode", "durable-per-recipient").fix("state", "durable"),
		when("state", "memory").fix("restart", "fail-unknown").fix("maxAttempts", "1").fix("retryBackoffMs", "0"),
		when("state", "durable").need("adapter", "stateStore").fix("restart", "resume"),
		unless("maxAttempts", "1").need("ownership"),
	)
}

func completion() *shape {
	positive := integer(1, maxSafe)
	cancelling := []string{"cancelOperation", "cancelResultOperation", "cancelTimeoutMs"}
	s := record(
		required("mode", oneOf("none", "first-success", "all-terminal", "all-successful", "quorum"), "Which results end the interaction."),
		optional("unit", oneOf("distinct-branches", "distinct-peers"), "What is counted."),
		optional("success", record(
			required("field", expression(), "The field to test."),
			required("equals", &shape{form: scalarForm}, "The value of a success."),
		), "The test that a result passes to count."),
		optional("count", positive, "Size of the quorum."),
		optional("fraction", record(required("numerator", positive, "Above the line."), required("denominator", positive, "Below the line.")),
			"Size of the quorum, as a share of the audience."),
		optional("deadlineMs", positive, "How long to wait."),
		optional("onTimeout", oneOf("fail", "partial"), "The outcome at the deadline."),
		optional("onImpossible", oneOf("fail"), "The outcome once success is out of reach."),
		optional("lateResults", oneOf("discard"), "What becomes of later results."),
		optional("remaining", oneOf("detach", "cooperative"), "What becomes of open branches."),
		optional("waitFor", oneOf("decision", "settled"), "When the caller gets the outcome."),
		optional("cancelOperation", text(), "The operation that sends cancellations."),
		optional("cancelResultOperation", text(), "The operation that receives their results."),
		optional("cancelTimeoutMs", positive, "How long to wait for those."),
	)
	return s.where(
		when("mode", "none").forbid(s.names()[1:]...),
		unless("mode", "none").need("unit", "success", "deadlineMs", "onTimeout", "onImpossible", "lateResults", "remaining", "waitFor"),
		when("mode", "quorum").one("count", "fraction"),
		unless("mode", "quorum").forbid("count", "fraction"),
		when("remaining", "cooperative").need(cancelling...),
		when("remaining", "detach").forbid(cancelling...),
	)
}

func (d tableBuilder) pipeline() *shape {
	step := record(
		optional("interaction", text(), "The interaction to run."),
		optional("operation", text(), "The operation to send on."),
		optional("inputAdapter", text(), "Adapter that transforms the output of the step before."),
		d.requiredInDraft("bindings", d.bindings(optional("stageInput", jsonPointer(), "A location in the step's input.")), "How an operation's message is built."),
	).where(always().one("interaction", "operation"), when("interaction").empty("bindings.subject", "bindings.payload"))
	return record(
		required("steps", listOf(step, 1), "The steps, in order."),
		d.requiredInDraft("onFailure", oneOf("stop"), "What a failed step does."),
	)
}

func (d tableBuilder) workflow() *shape {
	return record(
		required("artifact", d.artifact(), "File that defines the workflow."),
		required("adapter", text(), "Adapter that runs it."),
		required("inputSchema", schemaPointer(), "What it takes."),
		required("outputSchema", schemaPointer(), "What it returns."),
	)
}
