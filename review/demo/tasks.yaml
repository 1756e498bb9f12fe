# Sample data: invented working notes. The task with a `handoff` is a teammate's.

- goal: Move payouts to the gateway's v3 API
  entries:
    - {kind: finding, text: "v3 pages payouts by cursor, and a cursor expires after ten minutes."}
    - {kind: finding, text: "The v3 sandbox reports every payout as paid, so a failed payout needs a recorded fixture."}
    - {kind: decision, text: "Keep v2 behind the `payouts_v2` flag until one month-end has reconciled on v3."}
    - {kind: file, text: api/payouts/client.py}
    - {kind: file, text: tests/test_payouts.py}
    - {kind: error, text: "KeyError: 'arrival_date' in parse_payout; v3 calls it `expected_at`."}
    - kind: output
      label: pytest tests/test_payouts.py (2 failed, 8 passed)
      text: |
        FAILED tests/test_payouts.py::test_arrival_date - KeyError: 'arrival_date'
        FAILED tests/test_payouts.py::test_failed_payout - assert 'paid' == 'failed'
        2 failed, 8 passed in 1.14s
    - {kind: next, text: Read `expected_at` in parse_payout}
    - {kind: next, text: Record a fixture for a failed payout}

- goal: 给对账任务加上失败重试
  entries:
    - {kind: finding, text: 银行的对账文件最晚在北京时间 9 点生成，更早去取会得到空文件。}
    - {kind: next, text: 遇到空文件时，每 15 分钟重试一次}

- goal: Support partial refunds in the merchant dashboard
  entries:
    - {kind: finding, text: "The gateway accepts at most ten partial refunds of one payment, and then answers with code 344."}
    - {kind: file, text: api/refunds/service.py}
    - {kind: file, text: web/src/RefundDialog.vue}
    - {kind: next, text: Show the refundable remainder in the dialog}
  handoff:
    standing: The API takes partial refunds and its tests pass. The dialog still refunds the whole amount.
    failed: Working out the remainder in the browser, which ignores refunds that are still pending.
    open: Add `refundable` to the payment's JSON, use it in the dialog, and word an error for code 344.
