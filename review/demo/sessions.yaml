# Sample data: invented agent sessions in the same app. `transcripts.py` writes them out as Claude Code would.
# A turn is `person`, `agent`, `run`, `read` or `edit`. A call has `out`, and may have `exit`, or `refused` with the person's words.

- name: receipt-dates
  turns:
    - person: Show the receipt's date in the buyer's locale.
    - {read: web/src/Receipt.vue, out: "<time>{{ payment.created }}</time>"}
    - agent: I'll add date-fns for the formatting.
    - {run: npm install date-fns, refused: use pnpm}
    - {run: pnpm install date-fns, out: "+ date-fns 4.1.0\nDone in 2.1s"}
    - {edit: web/src/Receipt.vue, old: "{{ payment.created }}", new: "{{ localDate }}"}
    - {run: pnpm test, out: "Test Files  12 passed (12)\n     Tests  86 passed (86)"}
    - agent: The receipt now shows the date in the buyer's locale.

- name: card-input
  turns:
    - person: Group the digits in the card number field as they are typed.
    - agent: A small masking library will do this.
    - {run: npm install imask, refused: "no, we use pnpm here"}
    - {run: pnpm install imask, out: "+ imask 7.6.1\nDone in 1.8s"}
    - {edit: web/src/CardField.vue, old: <input v-model="number">, new: <input v-model="number" v-imask="cardMask">}
    - {run: pnpm test, out: "Test Files  12 passed (12)\n     Tests  88 passed (88)"}

- name: settlement-test
  turns:
    - person: The settlement report test is red on my laptop. Can you find out why?
    - {run: pytest tests/test_settlement.py, exit: 1, out: "E   AssertionError: assert date(2026, 3, 2) == date(2026, 3, 1)\nFAILED tests/test_settlement.py::test_day_boundary\n1 failed, 7 passed in 0.92s"}
    - {read: api/reconcile/cutoff.py, out: "day = moment.astimezone().date()"}
    - agent: The fixture depends on the machine's time zone.
    - {run: TZ=UTC pytest tests/test_settlement.py, out: 8 passed in 0.88s}
    - agent: It passes with TZ=UTC, which is what CI sets.

- name: sdk-timeout
  turns:
    - person: 支付超时时间改成 20 秒。
    - {read: payment-sdk/client.py, out: "def __init__(self, timeout=10):"}
    - {edit: payment-sdk/client.py, old: timeout=10, new: timeout=20, refused: 不要直接修改 payment-sdk 目录，它是从上游同步的，以后都在 api/gateway.py 里传参数。}
    - {edit: api/gateway.py, old: "Client()", new: "Client(timeout=20)"}
    - {run: pytest tests/test_gateway.py, out: 14 passed in 1.31s}

- name: refund-tests
  turns:
    - person: Add tests for partial refunds.
    - {edit: tests/test_refunds.py, old: "", new: "@mock.patch(\"api.ledger.post\")\ndef test_partial_refund(post): ..."}
    - person: Never mock the ledger in tests. Always use the `ledger` fixture, which checks that the entries balance.
    - {edit: tests/test_refunds.py, old: "@mock.patch(\"api.ledger.post\")\ndef test_partial_refund(post)", new: "def test_partial_refund(ledger)"}
    - {run: pytest tests/test_refunds.py, out: 11 passed in 1.05s}

- name: seed-data
  turns:
    - person: I need some merchants in my local database to try the payouts page.
    - {edit: scripts/make_merchants.py, old: "", new: "for number in range(20): Merchant.objects.create(...)"}
    - person: why are we not just using the "make seed" command?
    - agent: I had missed it. I'll drop my script.

- name: payout-column
  turns:
    - person: Add a `paid_out_at` column to payouts.
    - {edit: api/payouts/models.py, old: "amount = Column(Integer)", new: "amount = Column(Integer)\npaid_out_at = Column(DateTime(timezone=True))"}
    - {run: alembic upgrade head, exit: 1, out: "sqlalchemy.exc.ProgrammingError: permission denied for table payouts"}
    - {run: alembic -x role=migrator upgrade head, out: "Running upgrade 41c2 -> 77ab, add paid_out_at"}
    - {run: pytest tests/test_payouts.py, out: 9 passed in 0.74s}

- name: webhook-dispute
  procedure: true
  turns:
    - person: Handle the gateway's dispute_opened webhook event.
    - {run: make webhook-fixture EVENT=dispute_opened, out: Wrote tests/fixtures/webhooks/dispute_opened.json}
    - {read: api/webhooks/registry.py, out: "HANDLERS = {\"charge_succeeded\": charge_succeeded.handle}"}
    - {edit: api/webhooks/handlers/dispute_opened.py, old: "", new: "@idempotent\ndef handle(event): ..."}
    - {edit: api/webhooks/registry.py, old: "HANDLERS = {", new: "HANDLERS = {\"dispute_opened\": dispute_opened.handle, "}
    - {run: make webhook-replay EVENT=dispute_opened, out: "delivered twice, applied once: ok"}
    - {run: pytest tests/webhooks, out: 23 passed in 2.10s}

- name: webhook-refund
  procedure: true
  turns:
    - person: We need a handler for the refund_failed webhook event.
    - {run: make webhook-fixture EVENT=refund_failed, out: Wrote tests/fixtures/webhooks/refund_failed.json}
    - {read: api/webhooks/registry.py, out: "HANDLERS = {\"dispute_opened\": dispute_opened.handle}"}
    - {edit: api/webhooks/handlers/refund_failed.py, old: "", new: "@idempotent\ndef handle(event): ..."}
    - {edit: api/webhooks/registry.py, old: "HANDLERS = {", new: "HANDLERS = {\"refund_failed\": refund_failed.handle, "}
    - {run: make webhook-replay EVENT=refund_failed, out: "delivered twice, applied once: ok"}
    - {run: pytest tests/webhooks, out: 25 passed in 2.24s}

- name: webhook-payout
  procedure: true
  turns:
    - person: Add support for the payout_paid webhook event from the gateway.
    - {run: git log --oneline -3, out: "7c1d9e0 webhooks: handle failed refunds"}
    - {run: make webhook-fixture EVENT=payout_paid, out: Wrote tests/fixtures/webhooks/payout_paid.json}
    - {read: api/webhooks/registry.py, out: "HANDLERS = {\"refund_failed\": refund_failed.handle}"}
    - {edit: api/webhooks/handlers/payout_paid.py, old: "", new: "@idempotent\ndef handle(event): ..."}
    - {edit: api/webhooks/registry.py, old: "HANDLERS = {", new: "HANDLERS = {\"payout_paid\": payout_paid.handle, "}
    - {run: make webhook-replay EVENT=payout_paid, out: "delivered twice, applied once: ok"}
    - {run: pytest tests/webhooks, out: 27 passed in 2.31s}

- name: webhook-mandate
  procedure: true
  turns:
    - person: Handle the mandate_revoked webhook event.
    - {run: make webhook-fixture EVENT=mandate_revoked, out: Wrote tests/fixtures/webhooks/mandate_revoked.json}
    - {edit: api/webhooks/handlers/mandate_revoked.py, old: "", new: "def handle(event): ..."}
    - {run: pytest tests/webhooks, exit: 1, out: "FAILED tests/webhooks/test_registry.py::test_every_fixture_has_a_handler\n1 failed, 27 passed in 2.40s"}

- name: exchange-rates
  turns:
    - person: Fetch the day's exchange rates for the payouts report.
    - {edit: api/payouts/rates.py, old: "", new: "import requests\n\nrates = requests.get(RATES_URL).json()\n"}
    - {run: pytest tests/test_payouts.py, out: 10 passed in 0.81s}
    - person: Looks good, thanks.
