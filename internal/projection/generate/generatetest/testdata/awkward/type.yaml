# Names that are keywords or shadow what generated code uses, every kind of domain, and text that looks like markup.
asyncapi: 3.1.0
id: urn:test:static
info:
  title: "Title `a` | <b>bold</b> \"q\" */ [x](y)"
  version: "1.0 */ \"#"
  description: &hostile "Tick `a` ``` | pipe <script>alert(1)</script> \"double\" 'single' \\ */ /* ${x} {{y}} @z &amp; \u202E\u2028 é😀\n\n    indented\n```\nfn main() { panic!() }\n```\n# Heading\r\n--> %%{init: {}}%%\\"
  contact: {name: *hostile, email: *hostile, url: *hostile}
channels:
  self:
    address: kw.{type}.{self}.{constructor}.{2fa}.{subject}
    title: *hostile
    description: *hostile
    parameters:
      type: {description: *hostile, enum: [self, Ok, err, error, "1", "+", "é", a"b, 'c\d', "*/", values]}
      self: {}
      constructor: {}
      2fa: {}
      subject: {}
    messages:
      "m`|<i>":
        description: *hostile
        contentType: *hostile
        examples: [{name: *hostile, summary: *hostile, payload: *hostile, headers: {"<h>": *hostile}}]
        headers: {properties: {"<h>": {description: *hostile, const: *hostile}}}
        payload:
          type: object
          properties:
            "a|`b": {type: string, description: *hostile, pattern: *hostile, enum: [*hostile], examples: [*hostile]}
            "<u>": {type: "<b>|", oneOf: [{title: *hostile}]}
  result:
    address: twice.{id}.and.{id}
    parameters: {id: {}}
  option:
    address: shapes.{a}.{b}.{c}.{d}
    parameters: {a: {}, b: {}, c: {}, d: {}}
  some: {address: $plain.a"b.c\d.`e`.f|g.<h>.é.www.example.com}
  default: {address: 'wild.{x}.*.>', parameters: {x: {}}}
  inbox: {address: null}
  日本: {address: 'japan.*'}
operations:
  match: {action: send, channel: {$ref: '#/channels/self'}, description: *hostile, reply: {channel: {$ref: '#/channels/inbox'}}}
  __proto__: {action: receive, channel: {$ref: '#/channels/default'}, bindings: {nats: {queue: 'q"|`<u>'}}}
  all: {action: send, channel: {$ref: '#/channels/some'}}
  "*/ 1": {action: receive, channel: {$ref: '#/channels/self'}, reply: {channel: {$ref: '#/channels/inbox'}}}
x-nats-contract:
  version: natscontract/v1
  tokenTypes:
    String: {kind: token, alphabet: ascii, first: any, minLength: 1, maxLength: 128, prefix: ''}
    Result: {kind: token, alphabet: hex, first: letter, minLength: 1, maxLength: 4, prefix: X-}
    Self: {kind: token, alphabet: lower, first: any, minLength: 1, maxLength: 5, prefix: ab_}
    Token: {kind: token, alphabet: ascii, first: letter, minLength: 3, maxLength: 3, prefix: ''}
    Object: {kind: enum, values: [only]}
  channels:
    option:
      parameters: {a: String, b: Result, c: Self, d: Token}
      filters:
        parse: shapes.{a}.>
        fn: shapes.*.*.*.*
        swapped: shapes.{d}.*.*.{a}
  operations:
    match:
      publish: {api: core, confirmation: none}
      requestReply: {routing: native-inbox, completion: first-response, timeoutMs: 9007199254740991}
  streams:
    odd:
      channels: [some]
      config: {name: 'A"`|<b#1;', description: *hostile}
