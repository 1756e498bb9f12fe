# Sample data: how the invented agents used what was approved.

# A `rating` goes to the best memory that the task finds.
recalls_by_days_ago:
  24: [{task: Add a refund amount field and store the money correctly, rating: helpful}]
  23: [{task: Call the gateway's HTTP API from the payouts job}, {task: Change the colour of the footer}]
  21: [{task: "Why did this payment end with gateway code 117?", rating: helpful}]
  18: [{task: Log more detail when a card is declined, rating: helpful}, {task: Fix the typo on the pricing page}]
  17: [{task: Run the webhook tests}, {task: Translate the welcome email}]
  16: [{task: 对账文件的日期和银行对不上, rating: helpful}]
  14: [{task: Fetch exchange rates over HTTP with retry, rating: helpful}, {task: Write a migration that renames a column}]
  11: [{task: Count declines by gateway code, rating: helpful}, {task: Add dark mode}, {task: Deploy to staging}]
  10: [{task: Convert ledger amounts to another currency}, {task: Write tests for the ledger export, rating: irrelevant}]
  9: [{task: Add a migration for the disputes table, rating: helpful}, {task: Write the commit message}]
  7: [{task: Stop the webhook tests being flaky, rating: helpful}, {task: Update the favicon}, {task: Add a handler in api/webhooks}]
  4: [{task: Round the fees in the ledger, rating: helpful}, {task: Log the card brand on failures}]
  3:
    - {task: Deploy the refunds fix to staging, rating: wrong, note: "Staging has deployed itself from main since last week."}
    - {task: Replace requests in the fraud check}
    - {task: Resize the logo}
  2: [{task: Show the basket after code 117}, {task: Backfill a new column in a migration}, {task: 跨日的交易记到哪一天}]
  1: [{task: Add tracing to the API's HTTP calls, rating: helpful}, {task: Sort the merchants by name}]

# Any other cited path is valid.
citations:
  api/reconcile/cutoff.py: moved
  scripts/replay_webhooks.py: stale

rule: {about: requests, subject: api/payouts/rates.py, hits_days_ago: [13, 13, 12, 10, 10, 10, 7, 4, 1]}
