asyncapi: 3.1.0
id: urn:acme:dispatch
info:
  title: Dispatch
  version: 1.0.0
  description: Gives work to the couriers of a city, and announces what was assigned.
defaultContentType: application/json
channels:
  notices:
    address: city.{cityId}.courier.{courierId}.notice
    description: News for one courier, who does not answer.
    parameters: &courierParameters {cityId: {}, courierId: {}}
    messages:
      notice: {$ref: '#/components/messages/Task'}
  orders:
    address: city.{cityId}.courier.{courierId}.order
    description: Work that waits for a courier who is offline.
    parameters: *courierParameters
    messages:
      order: {$ref: '#/components/messages/Task'}
  offers:
    address: city.{cityId}.courier.{courierId}.offer
    description: Work for a courier who is online.
    parameters: *courierParameters
    messages:
      offer: {$ref: '#/components/messages/Task'}
  withdrawals:
    address: city.{cityId}.courier.{courierId}.withdraw
    parameters: *courierParameters
    messages:
      withdrawal: {$ref: '#/components/messages/Task'}
  answers:
    address: city.{cityId}.job.{jobId}.answer.{courierId}
    parameters: &jobParameters {cityId: {}, jobId: {}, courierId: {}}
    messages:
      answer: {$ref: '#/components/messages/Answer'}
  receipts:
    address: city.{cityId}.job.{jobId}.receipt.{courierId}
    parameters: *jobParameters
    messages:
      receipt: {$ref: '#/components/messages/Answer'}
  withdrawn:
    address: city.{cityId}.job.{jobId}.withdrawn.{courierId}
    parameters: *jobParameters
    messages:
      withdrawn: {$ref: '#/components/messages/Answer'}
  assignments:
    address: city.{cityId}.assigned
    description: Who got which job.
    parameters: {cityId: {}}
    messages:
      assignment:
        payload: {$ref: '#/components/schemas/Assignment'}
operations:
  sendNotice: {action: send, channel: {$ref: '#/channels/notices'}}
  sendOrder: {action: send, channel: {$ref: '#/channels/orders'}}
  sendOffer: {action: send, channel: {$ref: '#/channels/offers'}}
  withdrawOffer: {action: send, channel: {$ref: '#/channels/withdrawals'}}
  receiveAnswer: {action: receive, channel: {$ref: '#/channels/answers'}}
  receiveReceipt: {action: receive, channel: {$ref: '#/channels/receipts'}}
  receiveWithdrawn: {action: receive, channel: {$ref: '#/channels/withdrawn'}}
  announceAssignment: {action: send, channel: {$ref: '#/channels/assignments'}}
components:
  messages:
    Task:
      payload:
        type: object
        required: [jobId, branchId, attempt, courierId, fence, parcel]
        properties:
          jobId: {type: string}
          branchId: {type: string}
          attempt: {type: integer}
          courierId: {type: string}
          fence: {type: integer}
          parcel: {$ref: '#/components/schemas/Parcel'}
    Answer:
      payload:
        type: object
        required: [jobId, branchId, attempt, courierId, fence, outcome]
        properties:
          jobId: {type: string}
          branchId: {type: string}
          attempt: {type: integer}
          courierId: {type: string}
          fence: {type: integer}
          outcome: {type: string, enum: [accepted, declined]}
  schemas:
    Parcel: {type: string}
    Legs: {type: array, items: {type: object}}
    Assignment:
      type: object
      required: [jobId, couriers]
      properties:
        jobId: {type: string}
        couriers: {type: array, items: {type: string}}
    # Stands in for the types of your own adapters.
    Opaque: {type: object}
x-nats-contract:
  version: natscontract/v1
  imports:
    courier: {contract: 'urn:acme:courier', path: courier.yaml}
  tokenTypes:
    CityId: {kind: enum, values: [lisbon, oslo]}
    CourierId: {kind: token, alphabet: lower, first: letter, minLength: 1, maxLength: 24, prefix: ''}
    TeamId: {kind: token, alphabet: lower, first: letter, minLength: 1, maxLength: 24, prefix: ''}
    JobId: {kind: token, alphabet: hex, first: any, minLength: 20, maxLength: 20, prefix: job-}
  channels:
    notices: &toCourier
      parameters: {cityId: CityId, courierId: CourierId}
    orders: *toCourier
    offers: *toCourier
    withdrawals: *toCourier
    answers:
      parameters: {cityId: CityId, jobId: JobId, courierId: CourierId}
      publisherIdentity: {kind: subject-permission, peerParameter: courierId}
      filters:
        forJob: city.{cityId}.job.{jobId}.answer.*
    receipts: &fromCourier
      parameters: {cityId: CityId, jobId: JobId, courierId: CourierId}
      publisherIdentity: {kind: subject-permission, peerParameter: courierId}
    withdrawn: *fromCourier
    assignments:
      parameters: {cityId: CityId}
  operations:
    sendOrder:
      publish: {api: jetstream, confirmation: stream-ack, stream: orders}
    receiveReceipt:
      subscribe: {api: jetstream, consumer: receipts}
    announceAssignment:
      publish: {api: jetstream, confirmation: stream-ack, stream: assignments}
  streams:
    orders:
      channels: [orders]
      config: {name: ORDERS, discard: new, max_age: 1d, duplicate_window: 15m}
    receipts:
      channels: [receipts]
      config: {name: RECEIPTS, discard: new, max_age: 1d, duplicate_window: 15m}
    assignments:
      channels: [assignments]
      config: {name: ASSIGNMENTS, max_age: 30d}
  consumers:
    receipts: {stream: receipts, config: {durable_name: dispatch}}
  buckets:
    jobs:
      config: {description: State and leases of durable interactions.}
  adapters:
    roster: {kind: audience, version: 1.0.0, description: Finds the couriers of a team or city., inputSchema: &opaque '#/components/schemas/Opaque', outputSchema: *opaque}
    policy: {kind: authorization, version: 1.0.0, description: Decides who may get a job., inputSchema: *opaque, outputSchema: *opaque}
    nearest: {kind: selection, version: 1.0.0, description: Picks the courier nearest to the parcel., inputSchema: *opaque, outputSchema: *opaque}
    verifier: {kind: result-verifier, version: 1.0.0, description: Ties an answer to its publisher., inputSchema: *opaque, outputSchema: *opaque}
    outbox: {kind: delivery, version: 1.0.0, description: Publishes each stored request., inputSchema: *opaque, outputSchema: *opaque}
    leases: {kind: ownership, version: 1.0.0, description: Leases a branch to one instance., inputSchema: *opaque, outputSchema: *opaque}
    jobState: {kind: state-store, version: 1.0.0, description: Keeps a job across restarts., inputSchema: *opaque, outputSchema: *opaque}
    crew: {kind: aggregation, version: 1.0.0, description: Lists the couriers who accepted., inputSchema: *opaque, outputSchema: '#/components/schemas/Assignment'}
  interactions:
    # Tell one courier, and expect nothing back.
    unicast:
      requestOperation: sendNotice
      receiverOperation: {contract: courier, operation: receiveNotice}
      inputs:
        cityId: &city {source: argument, tokenType: CityId}
        courierId: {source: argument, tokenType: CourierId}
        jobId: &job {source: generated, tokenType: JobId}
        parcel: &parcel {source: argument, schema: '#/components/schemas/Parcel'}
      bindings: &task
        subject: &toPeer {cityId: {input: cityId}, courierId: {branch: peerId}}
        payload:
          /jobId: {input: jobId}
          /branchId: {branch: id}
          /attempt: {branch: attempt}
          /courierId: {branch: peerId}
          /fence: {branch: fence}
          /parcel: {input: parcel}
      audience:
        {kind: peer, input: courierId, scopeInput: cityId, resolver: roster, authorization: policy, membership: snapshot-at-admission,
          includeSender: false, offline: exclude, lateJoiners: exclude, onRevocation: cancel-open-branches}
      dispatch: {mode: direct, branchKey: recipient, targetParameter: courierId}
      delivery: &live
        {mode: online-best-effort, state: memory, restart: fail-unknown, maxAttempts: 1, retryBackoffMs: 0, recoveryGraceMs: 0, settlementGraceMs: 2000}
      correlation: &correlation
        operation: $message.payload#/jobId
        branch: $message.payload#/branchId
        attempt: $message.payload#/attempt
        peer: $message.payload#/courierId
        fence: $message.payload#/fence
        verifier: verifier
      completion: {mode: none}

    # Tell each member of a team who is online.
    multicast:
      requestOperation: sendNotice
      receiverOperation: {contract: courier, operation: receiveNotice}
      inputs: &teamInputs {cityId: *city, teamId: &teamId {source: argument, tokenType: TeamId}, jobId: *job, parcel: *parcel}
      bindings: *task
      audience: &team
        {kind: group, input: teamId, scopeInput: cityId, resolver: roster, authorization: policy, membership: snapshot-at-admission,
          includeSender: false, offline: exclude, lateJoiners: exclude, onRevocation: cancel-open-branches}
      dispatch: &toEach {mode: independent, branchKey: recipient, targetParameter: courierId}
      delivery: *live
      correlation: *correlation
      completion: {mode: none}

    # Tell everyone in one city.
    scopedBroadcast:
      requestOperation: sendNotice
      receiverOperation: {contract: courier, operation: receiveNotice}
      inputs: {cityId: *city, jobId: *job, parcel: *parcel}
      bindings: *task
      audience:
        {kind: scope, input: cityId, scopeInput: cityId, resolver: roster, authorization: policy, membership: snapshot-at-admission,
          includeSender: true, offline: exclude, lateJoiners: exclude, onRevocation: cancel-open-branches}
      dispatch: *toEach
      delivery: *live
      correlation: *correlation
      completion: {mode: none}

    # Reach every member of a team, offline ones too, and survive a restart.
    durableFanOut:
      requestOperation: sendOrder
      resultOperation: receiveReceipt
      senderOperation: {contract: courier, operation: sendReceipt}
      inputs: *teamInputs
      bindings: *task
      audience:
        {kind: group, input: teamId, scopeInput: cityId, resolver: roster, authorization: policy, membership: snapshot-at-admission,
          includeSender: false, offline: include, lateJoiners: exclude, onRevocation: cancel-open-branches}
      dispatch: *toEach
      delivery:
        mode: durable-per-recipient
        state: durable
        restart: resume
        maxAttempts: 5
        retryBackoffMs: 30000
        recoveryGraceMs: 60000
        settlementGraceMs: 60000
        adapter: outbox
        stateStore: jobState
        ownership: {adapter: leases, leaseMs: 15000, renewEveryMs: 5000, onLoss: retry}
      correlation: *correlation
      completion:
        {mode: all-successful, unit: distinct-peers, success: &accepted {field: '$message.payload#/outcome', equals: accepted}, deadlineMs: 600000,
          onTimeout: fail, onImpossible: fail, lateResults: discard, remaining: detach, waitFor: settled}

    # Offer a job to one member of a team.
    anycast:
      requestOperation: sendOffer
      resultOperation: receiveAnswer
      receiverOperation: {contract: courier, operation: receiveOffer}
      senderOperation: {contract: courier, operation: sendAnswer}
      inputs: *teamInputs
      bindings: *task
      audience: *team
      dispatch: {mode: one-eligible, branchKey: recipient, targetParameter: courierId, selector: nearest}
      delivery: *live
      correlation: *correlation
      completion:
        {mode: first-success, unit: distinct-branches, success: *accepted, deadlineMs: 20000,
          onTimeout: fail, onImpossible: fail, lateResults: discard, remaining: detach, waitFor: decision}

    # Send each leg of a route to its own courier, and collect nothing.
    scatter:
      requestOperation: sendOffer
      receiverOperation: {contract: courier, operation: receiveOffer}
      inputs: &legInputs {cityId: *city, teamId: *teamId, jobId: {source: argument, tokenType: JobId}, legs: {source: argument, schema: '#/components/schemas/Legs'}}
      bindings:
        subject: *toPeer
        payload:
          /jobId: {input: jobId}
          /branchId: {branch: id}
          /attempt: {branch: attempt}
          /courierId: {branch: peerId}
          /fence: {branch: fence}
          /parcel: {branch: input}
      audience: *team
      dispatch: {mode: branches, branchKey: declared, branchesInput: legs, targetParameter: courierId}
      delivery: *live
      correlation: *correlation
      completion: {mode: none}

    # Collect the answers for legs that were sent by other means.
    gather:
      resultOperation: receiveAnswer
      senderOperation: {contract: courier, operation: sendAnswer}
      inputs: *legInputs
      bindings: {subject: {}, payload: {}}
      audience: *team
      dispatch: {mode: none, branchKey: declared, branchesInput: legs}
      delivery: *live
      correlation: *correlation
      completion:
        {mode: all-terminal, unit: distinct-branches, success: *accepted, deadlineMs: 60000,
          onTimeout: partial, onImpossible: fail, lateResults: discard, remaining: detach, waitFor: settled}
      aggregation: crew

    # Ask a whole team, stop when two thirds accept, and withdraw the other offers.
    scatterGather:
      requestOperation: sendOffer
      resultOperation: receiveAnswer
      receiverOperation: {contract: courier, operation: receiveOffer}
      senderOperation: {contract: courier, operation: sendAnswer}
      inputs: *teamInputs
      bindings: *task
      audience: *team
      dispatch: *toEach
      delivery: *live
      correlation: *correlation
      completion:
        mode: quorum
        fraction: {numerator: 2, denominator: 3}
        unit: distinct-peers
        success: *accepted
        deadlineMs: 30000
        onTimeout: partial
        onImpossible: fail
        lateResults: discard
        remaining: cooperative
        waitFor: settled
        cancelOperation: withdrawOffer
        cancelResultOperation: receiveWithdrawn
        cancelTimeoutMs: 1500
      aggregation: crew
  pipelines:
    # Find a crew, then publish it.
    assignAndAnnounce:
      steps:
        - interaction: scatterGather
          bindings: {subject: {}, payload: {}}
        - operation: announceAssignment
          bindings:
            subject: {cityId: {context: scopeId}}
            payload: {'': {stageInput: ''}}
      onFailure: stop
