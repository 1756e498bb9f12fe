# Sample data: what came after the tutorial's history. The sessions have the form of `review/sample/history.yaml`.

approved: [Add a new column as nullable, datetime.utcnow()]

sessions:
  # The lesson about columns comes at its cue, and its repeats stop.
  - name: payout-bank
    turns:
      - person: Show which bank each payout went to.
      - {run: 'alembic revision -m "payout bank"', out: Generating migrations/0046_payout_bank.py ... done}
      - {edit: migrations/0046_payout_bank.py, old: pass, new: 'op.add_column("payouts", Column("bank", Text, nullable=True))'}
  - name: refund-author
    turns:
      - person: Record who approved each refund.
      - {run: 'alembic revision -m "refund author"', out: Generating migrations/0047_refund_author.py ... done}
      - {edit: migrations/0047_refund_author.py, old: pass, new: 'op.add_column("refunds", Column("approved_by", Text, nullable=True))'}
  - name: merchant-tier
    turns:
      - person: Give every merchant a pricing tier.
      - {run: 'alembic revision -m "merchant tier"', out: Generating migrations/0048_merchant_tier.py ... done}
      - {edit: migrations/0048_merchant_tier.py, old: pass, new: 'op.add_column("merchants", Column("tier", Integer, nullable=True))'}
  - name: payment-wallet
    turns:
      - person: Store which wallet a payment came from.
      - {run: 'alembic revision -m "payment wallet"', out: Generating migrations/0049_payment_wallet.py ... done}
      - {edit: migrations/0049_payment_wallet.py, old: pass, new: 'op.add_column("payments", Column("wallet", Text, nullable=True))'}
  - name: dispute-outcome
    turns:
      - person: Keep the outcome of each dispute.
      - {run: 'alembic revision -m "dispute outcome"', out: Generating migrations/0050_dispute_outcome.py ... done}
      - {edit: migrations/0050_dispute_outcome.py, old: pass, new: 'op.add_column("disputes", Column("outcome", Text, nullable=True))'}

  # These are served their lesson and still need correcting. Such relapses propose a rule.
  - name: settlement-stamp
    turns:
      - person: Stamp each settlement file with the time that we sent it.
      - {edit: api/settlement/export.py, old: "sent_at = None", new: "sent_at = datetime.utcnow()"}
      - person: No, that's utcnow() again, and it returns a naive time.
      - {edit: api/settlement/export.py, old: "datetime.utcnow()", new: "datetime.now(UTC)"}
  - name: settlement-alert
    turns:
      - person: Alert us when a settlement is an hour overdue.
      - {edit: api/settlement/alerts.py, old: "", new: "overdue = datetime.utcnow() - cutoff > HOUR\n"}
      - person: No, this will crash. You were told that utcnow() returns a naive time.
      - {edit: api/settlement/alerts.py, old: "datetime.utcnow()", new: "datetime.now(UTC)"}
  - name: fraud-score
    recalls: Call the fraud service over HTTP with requests or httpx
    turns:
      - person: Ask the fraud service for each payment's score.
      - edit: api/payments/fraud.py
        old: ""
        new: "import requests\n"
        refused: Never import `requests`; use `httpx`, which has the API's retry and tracing set-up.
      - {edit: api/payments/fraud.py, old: "", new: "import httpx\n"}

  - name: settlement-week
    turns:
      - person: Put the week's number in the settlement report's heading.
      - {edit: api/settlement/report.py, old: "week = None", new: "week = datetime.now(UTC).isocalendar().week"}
  - name: receipt-logo
    turns:
      - person: The logo on the receipt is blurry.
      - {edit: templates/receipt.html, old: logo.png, new: logo.svg}

skill_edit:
  - "in `api/webhooks/registry.py`."
  - "in `api/webhooks/registry.py`, and subscribe to the event in `deploy/gateway.toml`. The gateway sends no others."

reviews:
  - {path: api/refunds/service.py, code: "except Exception:", body: "This swallows gateway timeouts. The buyer may still have been refunded, so a timeout has to go to reconciliation."}
  - {path: api/payouts/client.py, code: "except Exception:", body: "Swallowing gateway timeouts again. We can't know whether it went through, so a timeout has to go to reconciliation."}
  - {path: api/merchants/views.py, code: "Payment.query.get(payment_id)", body: "Always filter by the signed-in merchant, or one merchant can read another's payments."}
