# Sample data: four weeks of invented agent sessions. `transcripts.py` writes them out as Claude Code would.
# A turn is `person`, `agent`, `run`, `read` or `edit`. A call has `out`, and may have `exit`, or `refused` with the person's words.

- name: payout-currency
  days_ago: 28
  turns:
    - person: Store the currency of each payout.
    - {edit: api/payouts/models.py, old: "amount = Column(Integer)", new: "amount = Column(Integer)\ncurrency = Column(String(3))"}
    - {run: alembic revision -m "payout currency", out: Generating migrations/0041_payout_currency.py ... done}
    - {edit: migrations/0041_payout_currency.py, old: pass, new: 'op.add_column("payouts", Column("currency", String(3), nullable=False))'}
    - person: No, make the new column nullable. The old workers keep inserting rows during a deploy, and they don't know about it. NOT NULL can come in the next release.
    - {edit: migrations/0041_payout_currency.py, old: nullable=False, new: nullable=True}
    - {run: pytest tests/test_payouts.py, out: 9 passed in 0.74s}

- name: webhook-dispute
  days_ago: 27
  turns:
    - person: Handle the gateway's dispute_opened webhook event.
    - {run: make webhook-fixture EVENT=dispute_opened, out: Wrote tests/webhooks/dispute_opened.json}
    - {read: api/webhooks/registry.py, out: 'HANDLERS = {"charge_succeeded": charge_succeeded.handle}'}
    - {edit: api/webhooks/dispute_opened.py, old: "", new: "@idempotent\ndef handle(event): ..."}
    - {edit: api/webhooks/registry.py, old: "HANDLERS = {", new: 'HANDLERS = {"dispute_opened": dispute_opened.handle, '}
    - {run: make webhook-replay EVENT=dispute_opened, out: "delivered twice, applied once: ok"}
    - {run: pytest tests/webhooks, out: 23 passed in 2.10s}

- name: cutoff-report
  days_ago: 26
  turns:
    - person: Add the settlement cut-off time to the daily report.
    - {edit: api/settlement/report.py, old: "cutoff = None", new: "cutoff = datetime.utcnow()"}
    - person: That's wrong, utcnow() returns a naive time and the bank's cut-offs have a time zone. It has to be datetime.now(UTC).
    - {edit: api/settlement/report.py, old: "datetime.utcnow()", new: "datetime.now(UTC)"}
    - {run: pytest tests/test_settlement.py, out: 8 passed in 0.88s}

- name: refund-tests
  days_ago: 25
  turns:
    - person: Add tests for partial refunds.
    - {edit: tests/test_refunds.py, old: "", new: "@mock.patch(\"api.ledger.post\")\ndef test_partial_refund(post): ..."}
    - person: No, a mocked ledger proves nothing. The ledger fixture checks that the entries balance.
    - {edit: tests/test_refunds.py, old: "@mock.patch(\"api.ledger.post\")\ndef test_partial_refund(post)", new: "def test_partial_refund(ledger)"}
    - {run: pytest tests/test_refunds.py, out: 11 passed in 1.05s}

- name: receipt-typo
  days_ago: 23
  turns:
    - person: The receipt e-mail says "recieved".
    - {edit: templates/receipt.txt, old: recieved, new: received}
    - agent: The typo is fixed.

- name: refund-reason
  days_ago: 22
  turns:
    - person: Support needs to see why each refund was made.
    - {edit: api/refunds/models.py, old: "amount = Column(Integer)", new: "amount = Column(Integer)\nreason = Column(Text)"}
    - {run: alembic revision -m "refund reason", out: Generating migrations/0042_refund_reason.py ... done}
    - {edit: migrations/0042_refund_reason.py, old: pass, new: 'op.add_column("refunds", Column("reason", Text, nullable=False))'}
    - {run: pytest tests/test_refunds.py, out: 12 passed in 1.11s}
    - agent: Refunds now have a required reason.
    - person: That broke staging. The old workers' inserts failed on the NOT NULL column until the deploy finished.
    - {edit: migrations/0042_refund_reason.py, old: nullable=False, new: nullable=True}

- name: sdk-timeout
  days_ago: 21
  turns:
    - person: Raise the payment timeout to 20 seconds.
    - {read: payment-sdk/client.py, out: "def __init__(self, timeout=10):"}
    - {edit: payment-sdk/client.py, old: timeout=10, new: timeout=20}
    - person: No, payment-sdk is synced from upstream, so your edit will be overwritten. Our options go in api/gateway.py.
    - {edit: payment-sdk/client.py, old: timeout=20, new: timeout=10}
    - {edit: api/gateway.py, old: "Client()", new: "Client(timeout=20)"}
    - {run: pytest tests/test_gateway.py, out: 14 passed in 1.31s}

- name: webhook-refund
  days_ago: 20
  turns:
    - person: We need a handler for the refund_failed webhook event.
    - {run: make webhook-fixture EVENT=refund_failed, out: Wrote tests/webhooks/refund_failed.json}
    - {edit: api/webhooks/refund_failed.py, old: "", new: "def handle(event): ..."}
    - {edit: api/webhooks/registry.py, old: "HANDLERS = {", new: 'HANDLERS = {"refund_failed": refund_failed.handle, '}
    - {run: make webhook-replay EVENT=refund_failed, exit: 2, out: "Error: delivered twice, applied twice"}
    - {edit: api/webhooks/refund_failed.py, old: "def handle", new: "@idempotent\ndef handle"}
    - {run: make webhook-replay EVENT=refund_failed, out: "delivered twice, applied once: ok"}
    - {run: pytest tests/webhooks, out: 25 passed in 2.24s}

- name: exchange-rates
  days_ago: 19
  turns:
    - person: Fetch the day's exchange rates for the payouts report.
    - {edit: api/payouts/rates.py, old: "", new: "import requests\n\nrates = requests.get(RATES_URL).json()\n"}
    - {run: pytest tests/test_payouts.py, out: 10 passed in 0.81s}
    - person: Looks good, thanks.

- name: merchant-search
  days_ago: 18
  turns:
    - person: Make the merchant search ignore case.
    - {edit: api/merchants/search.py, old: "name.like(", new: "name.ilike("}
    - {run: pytest tests/test_merchants.py, out: 6 passed in 0.42s}

- name: merchant-country
  days_ago: 15
  turns:
    - person: Every merchant needs a country, for the tax report.
    - {edit: api/merchants/models.py, old: "name = Column(Text)", new: "name = Column(Text)\ncountry = Column(String(2))"}
    - {run: alembic revision -m "merchant country", out: Generating migrations/0043_merchant_country.py ... done}
    - {edit: migrations/0043_merchant_country.py, old: pass, new: 'op.add_column("merchants", Column("country", String(2), nullable=False))'}
    - person: Wait, not NOT NULL straight away. A new column starts nullable here, and we tighten it a release later.
    - {edit: migrations/0043_merchant_country.py, old: nullable=False, new: nullable=True}
    - {run: pytest tests/test_merchants.py, out: 7 passed in 0.45s}

- name: fee-tests
  days_ago: 14
  turns:
    - person: Cover the new card fees with tests.
    - {edit: tests/test_fees.py, old: "", new: "@mock.patch(\"api.ledger.post\")\ndef test_card_fee(post): ..."}
    - person: Why is the ledger mocked? We have a ledger fixture for this.
    - agent: You're right, I missed the fixture.
    - {edit: tests/test_fees.py, old: "@mock.patch(\"api.ledger.post\")\ndef test_card_fee(post)", new: "def test_card_fee(ledger)"}
    - {run: pytest tests/test_fees.py, out: 5 passed in 0.51s}

- name: webhook-payout
  days_ago: 13
  turns:
    - person: Add support for the payout_paid webhook event from the gateway.
    - {run: git log --oneline -3, out: "7c1d9e0 webhooks: handle failed refunds"}
    - {run: make webhook-fixture EVENT=payout_paid, out: Wrote tests/webhooks/payout_paid.json}
    - {read: api/webhooks/registry.py, out: 'HANDLERS = {"refund_failed": refund_failed.handle}'}
    - {edit: api/webhooks/payout_paid.py, old: "", new: "@idempotent\ndef handle(event): ..."}
    - {edit: api/webhooks/registry.py, old: "HANDLERS = {", new: 'HANDLERS = {"payout_paid": payout_paid.handle, '}
    - {run: make webhook-replay EVENT=payout_paid, out: "delivered twice, applied once: ok"}
    - {run: pytest tests/webhooks, out: 27 passed in 2.31s}

- name: late-payments
  days_ago: 12
  turns:
    - person: List the payments that missed today's settlement.
    - {edit: api/settlement/late.py, old: "", new: "is_late = cutoff < datetime.utcnow()\n"}
    - person: No, that crashes, because utcnow() returns a naive time. We went through this on the report.
    - {edit: api/settlement/late.py, old: "datetime.utcnow()", new: "datetime.now(UTC)"}
    - {run: pytest tests/test_settlement.py, out: 9 passed in 0.93s}

- name: payment-risk
  days_ago: 11
  turns:
    - person: Keep the fraud check's risk score on the payment.
    - {edit: api/payments/models.py, old: "amount = Column(Integer)", new: "amount = Column(Integer)\nrisk = Column(Integer)"}
    - {run: alembic revision -m "payment risk", out: Generating migrations/0044_payment_risk.py ... done}
    - {edit: migrations/0044_payment_risk.py, old: pass, new: 'op.add_column("payments", Column("risk", Integer, nullable=False))'}
    - person: No, this is the NOT NULL column problem again. The old workers will fail every insert during the deploy.
    - {edit: migrations/0044_payment_risk.py, old: nullable=False, new: nullable=True}
    - {run: pytest tests/test_payments.py, out: 31 passed in 2.02s}

- name: sdk-retries
  days_ago: 8
  turns:
    - person: Retry a failed gateway request three times.
    - {edit: payment-sdk/client.py, old: retries=0, new: retries=3}
    - person: No, why is payment-sdk changed again? The next sync from upstream will overwrite it.
    - {edit: payment-sdk/client.py, old: retries=3, new: retries=0}
    - {edit: api/gateway.py, old: "Client(timeout=20)", new: "Client(timeout=20, retries=3)"}
    - {run: pytest tests/test_gateway.py, out: 15 passed in 1.40s}

- name: webhook-mandate
  days_ago: 7
  turns:
    - person: Handle the mandate_revoked webhook event.
    - {run: make webhook-fixture EVENT=mandate_revoked, out: Wrote tests/webhooks/mandate_revoked.json}
    - {edit: api/webhooks/mandate_revoked.py, old: "", new: "@idempotent\ndef handle(event): ..."}
    - {edit: api/webhooks/registry.py, old: "HANDLERS = {", new: 'HANDLERS = {"mandate_revoked": mandate_revoked.handle, '}
    - {run: make webhook-replay EVENT=mandate_revoked, out: "delivered twice, applied once: ok"}
    - {run: pytest tests/webhooks, out: 29 passed in 2.40s}

- name: chargeback-tests
  days_ago: 6
  turns:
    - person: Write a regression test for the double chargeback.
    - {edit: tests/test_disputes.py, old: "", new: "@mock.patch(\"api.ledger.post\")\ndef test_double_chargeback(post): ..."}
    - person: No, with the ledger mocked this would have passed before the fix too. It needs the ledger fixture.
    - {edit: tests/test_disputes.py, old: "@mock.patch(\"api.ledger.post\")\ndef test_double_chargeback(post)", new: "def test_double_chargeback(ledger)"}
    - {run: pytest tests/test_disputes.py, out: 4 passed in 0.39s}

- name: refund-window
  days_ago: 5
  turns:
    - person: Refuse refunds of payments that are over 180 days old.
    - {edit: api/refunds/service.py, old: "age = None", new: "age = datetime.utcnow() - payment.created"}
    - {run: pytest tests/test_refunds.py, out: 13 passed in 1.17s}

- name: dispute-deadline
  days_ago: 4
  turns:
    - person: Record the deadline for answering each dispute.
    - {edit: api/disputes/models.py, old: "amount = Column(Integer)", new: "amount = Column(Integer)\ndue_on = Column(Date)"}
    - {run: alembic revision -m "dispute deadline", out: Generating migrations/0045_dispute_deadline.py ... done}
    - {edit: migrations/0045_dispute_deadline.py, old: pass, new: 'op.add_column("disputes", Column("due_on", Date, nullable=False))'}
    - person: No. How many times do I have to say it? Nullable first, NOT NULL once the old workers are gone.
    - {edit: migrations/0045_dispute_deadline.py, old: nullable=False, new: nullable=True}
    - {run: pytest tests/test_disputes.py, out: 5 passed in 0.44s}
