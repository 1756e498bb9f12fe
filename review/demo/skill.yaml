# Sample data: a skill that the invented team has published, and an agent's edit of it.
name: release-checkout
description: Release the checkout web app to production. Use when asked to release, ship or deploy checkout.
triggers:
  use_when: A tested change on main should reach production.
  not_when: Only the staging site or a preview is wanted.
  should:
    - Release checkout to production
    - Ship the new checkout build to production
    - Deploy the checkout app to production today
    - Cut a production release of checkout
  should_not:
    - Why was this buyer's card declined?
    - Translate the receipt e-mail into German
body: |
  # Release checkout

  ## Before you start
  - `main` is green in CI.
  - No settlement run is in progress (`make settlement-status`).

  ## Steps
  1. Run `pnpm install --frozen-lockfile` and `pnpm build`.
  2. Run `make release VERSION=<version>`; it tags and uploads the bundle.
  3. Send 10% of traffic to it with `make canary`, and wait 5 minutes.
  4. Run `make promote`.

  ## Check
  - The share of approved payments on the canary is within one point of the rest.

  ## If it goes wrong
  - `make rollback` restores the previous bundle.
edits:
  - ["Send 10% of traffic to it with `make canary`, and wait 5 minutes.", "Send 5% of traffic to it with `make canary`, and wait 15 minutes, which covers a 3-D Secure round trip."]
  - ["4. Run `make promote`.", "4. Pay once with the sandbox card, using `make smoke`.\n5. Run `make promote`."]
