# Sample data: what a model might answer about the sample history. `writer.py` fits it to each prompt.
# A quotation stands for the numbered lines of the prompt that hold it. `broken` and `followed` pick out agents' steps.

lessons:
  - text: Add a new column as nullable, and make it NOT NULL in a later release. Old workers keep inserting rows during a deploy, and they do not know the column.
    kind: decision
    cues: {commands: [alembic revision]}
    quotes:
      - The old workers keep inserting rows during a deploy
      - The old workers' inserts failed on the NOT NULL column
      - A new column starts nullable here, and we tighten it a release later
      - this is the NOT NULL column problem again
      - Nullable first, NOT NULL once the old workers are gone
    broken: nullable=False
    followed: nullable=True
    rule: {verdict: none, why: "NOT NULL is right in a new table and in the later release, and a check cannot tell those apart."}

  - text: Use `datetime.now(UTC)`, not `datetime.utcnow()`, which returns a naive time. The bank's cut-offs have a time zone.
    kind: lesson
    cues: {paths: ["api/settlement/**"]}
    quotes:
      - utcnow() returns a naive time and the bank's cut-offs have a time zone
      - that crashes, because utcnow() returns a naive time
      - utcnow() again, and it returns a naive time
      - You were told that utcnow() returns a naive time
    broken: datetime.utcnow()
    followed: datetime.now(UTC)
    rule:
      verdict: check
      name: no-utcnow
      check: {kind: code, language: python, pattern: datetime.utcnow()}
      violations: [{text: "cutoff = datetime.utcnow()", path: api/settlement/report.py}]
      allowed: [{text: "cutoff = datetime.now(UTC)", path: api/settlement/report.py}]
      why: It hits every call of datetime.utcnow() in Python.

  - text: In tests, use the `ledger` fixture and do not mock the ledger. The fixture checks that the entries balance.
    kind: preference
    cues: {paths: ["tests/test_*.py"]}
    quotes:
      - The ledger fixture checks that the entries balance
      - Why is the ledger mocked? We have a ledger fixture for this
      - with the ledger mocked this would have passed before the fix too
    broken: mock.patch("api.ledger
    followed: (ledger)
    rule:
      verdict: check
      name: no-mocked-ledger
      check: {kind: text, text: patch("api.ledger, files: ["*.py"]}
      violations: [{text: '@mock.patch("api.ledger.post")', path: tests/test_fees.py}]
      allowed: [{text: '@mock.patch("api.gateway.send")', path: tests/test_fees.py}]
      why: It hits a patch of anything in api.ledger, and misses a mock that is passed in by hand.

  - text: Leave `payment-sdk` as it is, and pass options in `api/gateway.py`. The SDK is synced from upstream, which overwrites any edit.
    kind: decision
    cues: {paths: ["payment-sdk/**"]}
    quotes: [payment-sdk is synced from upstream, The next sync from upstream will overwrite it]
    broken: payment-sdk/
    followed: api/gateway.py
    rule: {verdict: none, why: "Syncing from upstream changes the same files, so a check would stop that too."}

  # Made up, as a model's answer can be, to show the checks at work.
  - text: After a deploy, run `make backfill` to fill a new column for the old rows.
    kind: lesson
    cues: {}
    quotes: [make the new column nullable]

runbook:
  about: make webhook-fixture
  name: handle-webhook-event
  description: Add a handler for one of the payment gateway's webhook events. Use when asked to handle or support a webhook event.
  not_when: The task is to debug or replay events that already have a handler.
  should:
    - Handle the gateway's new webhook event
    - We need a handler for a webhook event
    - Add support for a webhook event from the gateway
  parameters: [{name: event, meaning: "The event's name, from the request."}]
  steps:
    - {text: Record a fixture of the event., commands: [make webhook-fixture EVENT=<event>], quotes: [make webhook-fixture]}
    - {text: "Write the handler in `api/webhooks/<event>.py`, marked `@idempotent`.", commands: [], quotes: [api/webhooks/]}
    - {text: Add it to `HANDLERS` in `api/webhooks/registry.py`., commands: [], quotes: [api/webhooks/registry.py]}
    - {text: Replay the event. It is delivered twice and must be applied once., commands: [make webhook-replay EVENT=<event>], quotes: [make webhook-replay]}
  checks:
    - {text: The webhook tests pass., commands: [pytest tests/webhooks], quotes: [pytest tests/webhooks]}
  pitfalls:
    - {text: "Without `@idempotent`, the replay applies the event twice.", quotes: [applied twice]}
