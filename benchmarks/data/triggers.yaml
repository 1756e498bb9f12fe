# Model-written and model-labelled. The router's constants were chosen on `tuning`, never on `fresh`.
skills:
- name: add-db-migration
  description: Write and apply a database schema migration.
  should: [add a nullable phone column to the customers table, create a migration that renames orders.total to amount,
    we need a new table for coupons, drop the legacy_id column safely, generate the Django migration for my model
      change, make the email field unique in the schema, alter the invoices table to store currency, 'two migrations
      conflict after the merge, fix them']
  tasks:
    tuning: [put a deleted_at timestamp on the users table, change the type of the price column to decimal, write
        the alembic revision for the new foreign key]
    fresh: [the products table needs a sku field, split the address column into street and city in the database,
      'makemigrations says there are unapplied model changes, sort it out']
- name: tune-slow-query
  description: Find out why a SQL query is slow and speed it up.
  should: [this SQL query takes 12 seconds, 'the orders report does a sequential scan, speed it up', run explain
      analyze on the search query, which index would help this join, fix the N+1 queries on the dashboard, postgres
      CPU is pegged by one select statement, optimise the slow lookup by customer id, the ORM makes hundreds of
      queries for one page]
  tasks:
    tuning: [why is this group by so slow, the query planner ignores my index, make the monthly revenue SQL run
        faster]
    fresh: [our slow query log is full of this one join, counting rows in the events table times out, speed up the
        select behind the order history list]
- name: restore-db-backup
  description: Restore a database from a backup or snapshot.
  should: [restore last night's database backup, 'someone deleted the orders table, get it back', load the production
      dump into staging, 'do a point-in-time recovery to 14:00', recover the rows lost yesterday from the snapshot,
    run pg_restore on this dump file, check that our backups can really be restored, bring the database back from
      the RDS snapshot]
  tasks:
    tuning: [we wiped customer data by accident and need it recovered, import Monday's dump into my local postgres,
      rewind the DB to before the bad script ran]
    fresh: [recover the accounts table from Sunday's backup, spin up a copy of the database from the latest snapshot,
      'I truncated the wrong table, how do we get the data back']
- name: cut-release
  description: Cut a versioned release and publish the package.
  should: [cut release 2.4.0, publish a new version to PyPI, bump the version and tag it, ship a patch release with
      the fix, push the package to npm, prepare a release candidate, make a GitHub release from main, time to release
      the next minor version]
  tasks:
    tuning: [tag v3.1 and upload the wheel, get 1.0.1 out to the registry, can you publish the library today]
    fresh: [put out a beta of the SDK on npm, 'we''re ready for 5.0, do the release', increment the patch number
        and publish]
- name: write-changelog
  description: Write changelog entries and release notes.
  should: [update the changelog, write release notes for 2.4, summarise what changed since the last tag, add a CHANGELOG
      entry for this fix, draft the what's new section for customers, list the breaking changes for the release
      notes, turn the merged PRs into a changelog, fill in the Unreleased section]
  tasks:
    tuning: [note this feature in CHANGELOG.md, I need user-facing notes on what's new in this version, compile
        the changes between v1.2 and v1.3]
    fresh: [write up the highlights of this release for users, the changelog is missing last week's fixes, generate
        release notes from the commit history]
- name: deploy-service
  description: Deploy a service to staging or production.
  should: [deploy main to production, push this branch to staging, roll out the new API build, ship the latest image
      to prod, do a canary deployment of checkout, get this change live, promote the staging build to production,
    redeploy the worker service]
  tasks:
    tuning: [put my branch on the staging environment, can we deploy the billing service now, start the production
        rollout]
    fresh: [send the current build out to prod, deploy the frontend to the QA environment, go live with the hotfix]
- name: roll-back-deploy
  description: Roll a bad deployment back to the previous version.
  should: [roll back the last deploy, 'the new version is broken in prod, revert to the previous one', undo this
      morning's rollout, go back to yesterday's build in production, abort the canary and restore the old version,
    helm rollback the api release, 'errors spiked after deploying, back it out', put the last known good image back]
  tasks:
    tuning: ['prod is on fire since the deploy, undo it', revert staging to the prior build, rollback checkout to
        the version before]
    fresh: ['take the latest rollout back, it broke login', return production to the old release, 'that deployment
        was bad, switch to the previous one']
- name: fix-flaky-test
  description: Diagnose and fix a test that fails intermittently.
  should: [this test fails about one run in ten, fix the flaky checkout spec, the test passes locally but randomly
      fails in CI, test_sync is intermittent, find the race that makes the e2e suite unstable, tests only fail when
      run in a certain order, stop this test from timing out now and then, 'it goes green when I rerun it, why']
  tasks:
    tuning: [the login test is flaking again, sometimes this spec passes and sometimes not, deflake the websocket
        tests]
    fresh: [one of the playwright tests fails at random, nondeterministic failure in the scheduler tests, I keep
        having to retry the suite to get it to pass]
- name: write-unit-tests
  description: Add unit tests for existing code.
  should: [write unit tests for the price calculator, add test coverage for this module, this function has no tests,
    cover the edge cases of the parser with pytest, raise coverage of utils to 90%, add jest tests for the cart
      reducer, write a regression test for this bug, create tests with mocks for the email sender]
  tasks:
    tuning: [can you test the discount logic, we need specs for the new validator class, add some test cases for
        empty input]
    fresh: [give the date helpers a proper test suite, 'the tax module is untested, fix that', write pytest cases
        for slugify]
- name: resolve-merge-conflict
  description: Resolve git merge or rebase conflicts.
  should: [resolve the merge conflicts, my rebase stopped with conflicts, 'this PR can''t be merged, it conflicts
      with main', fix the conflict markers in app.py, merge main into my branch and sort out the clashes, cherry-pick
      failed with a conflict, both branches changed the same lines, git says automatic merge failed]
  tasks:
    tuning: ['help me finish this rebase, three files conflict', there are <<<<<<< HEAD markers everywhere, my branch
        is out of date and won't merge cleanly]
    fresh: [git pull left me with unmerged paths, reconcile my changes with what landed on develop, sort out the
        conflict in package.json after merging]
- name: write-commit-message
  description: Write a commit message for staged changes.
  should: [write a commit message for these changes, commit this with a good message, what should the commit say,
    use conventional commits for this diff, reword my last commit message, summarise the staged changes as a commit,
    suggest a subject line for this commit, make a commit describing the fix]
  tasks:
    tuning: [give me a message for what I've staged, commit my work with a clear description, amend the commit text
        to be more descriptive]
    fresh: [draft the git commit text for this patch, 'I need a feat: style message for this', how should I word
        this commit]
- name: review-pull-request
  description: Review a pull request and give feedback.
  should: [review PR 482, look over my changes before I merge, give feedback on this diff, do a code review of the
      branch, is this pull request ready to approve, check my colleague's merge request for bugs, leave review comments
      on the auth PR, anything wrong with this patch]
  tasks:
    tuning: [can you take a look at my pull request, critique the code in this MR, go through the diff and flag
        problems]
    fresh: [I'd like a second pair of eyes on this PR, review the changes on feature/search, should we approve pull
        request 77]
- name: upgrade-dependency
  description: Upgrade a third-party dependency and fix what breaks.
  should: [upgrade React to 19, bump Django to the latest version, update our outdated npm packages, move from pydantic
      1 to 2, handle the dependabot update for lodash, refresh the lock file with newer versions, get us onto the
      new major of webpack, update requirements.txt to current releases]
  tasks:
    tuning: [we're three versions behind on Rails, update axios to the newest release, bring all the Python libraries
        up to date]
    fresh: [bump typescript to 5.6 and fix the fallout, 'our dependencies are stale, update them', migrate to the
        latest SQLAlchemy]
- name: rotate-credentials
  description: Rotate a leaked or expiring secret.
  should: [rotate the Stripe API key, an AWS access key was leaked on GitHub, change the database password everywhere,
    'our token got committed, revoke and replace it', do the quarterly secret rotation, issue a new signing key
      and retire the old one, the service account credentials are compromised, replace the webhook secret in the
      vault]
  tasks:
    tuning: [someone pasted the prod API key in Slack, swap out the old SendGrid key, regenerate the deploy token
        and update the secrets]
    fresh: ['our GitHub token is exposed, replace it', cycle the JWT secret, the access keys are 90 days old and
        need rotating]
- name: renew-certificate
  description: Renew or replace a TLS certificate.
  should: [renew the TLS certificate, our SSL cert expires on Friday, browsers say the certificate is invalid, certbot
      renewal failed, install the new wildcard cert on the load balancer, HTTPS is broken because the cert expired,
    get a Let's Encrypt certificate for the api subdomain, cert-manager isn't reissuing the certificate]
  tasks:
    tuning: ['NET::ERR_CERT_DATE_INVALID on our site', update the ssl certs on nginx, we got an expiry warning for
        the domain certificate]
    fresh: [the https certificate runs out next week, reissue the cert for shop.example.com, customers see a not
        secure warning about an expired certificate]
- name: write-dockerfile
  description: Write or slim down a Dockerfile.
  should: [write a Dockerfile for this app, containerise the Flask service, 'our docker image is 2 GB, shrink it',
    use a multi-stage build, docker build never uses the layer cache, run the container as a non-root user, package
      the worker as a container image, switch the base image to alpine]
  tasks:
    tuning: [dockerize this node project, make the image smaller, the Dockerfile reinstalls everything on each build]
    fresh: ['I want to run this Go binary in a container, set that up', optimise the layers in our docker image,
      create a production Dockerfile]
- name: debug-crashing-pod
  description: Debug a Kubernetes pod that will not start or stay up.
  should: [the pod is in CrashLoopBackOff, my kubernetes pods keep restarting, pod stuck in Pending, ImagePullBackOff
      on the api deployment, the container was OOMKilled in the cluster, readiness probe keeps failing, kubectl
      shows 0/1 ready, why was my pod evicted]
  tasks:
    tuning: [the worker pod won't start on k8s, liveness checks kill the pod every minute, pods are crashing in
        the payments namespace]
    fresh: [kubectl get pods shows Error for the scheduler, new replicas never become ready in the cluster, a pod
        is stuck in ContainerCreating]
- name: set-up-ci
  description: Create or change a CI pipeline.
  should: [set up GitHub Actions for this repo, add a CI job that runs the linter, run the tests on every pull request,
    cache dependencies in the pipeline, add Python 3.13 to the build matrix, write a .gitlab-ci.yml, 'our CI workflow
      takes 40 minutes, parallelise it', add a nightly workflow]
  tasks:
    tuning: [we have no continuous integration yet, make the pipeline run type checks too, move from Jenkins to
        GitHub Actions]
    fresh: [create a workflow that builds on each push, add a Windows runner to CI, configure CircleCI for the monorepo]
- name: add-api-endpoint
  description: Add a REST endpoint to the API.
  should: [add an endpoint to list invoices, create a POST /refunds route, expose user preferences over the API,
    we need a REST handler for deleting comments, add a paginated GET for orders, implement the API route for avatar
      upload, build CRUD endpoints for projects, add a PATCH method to the customers resource]
  tasks:
    tuning: [the mobile app needs an API to fetch notifications, 'new route: GET /teams/:id/members', write a controller
        that returns shipping rates as JSON]
    fresh: [make an endpoint for exporting a user's data, add PUT /settings to the backend, let clients create tags
        through the REST API]
- name: add-translation
  description: Translate the interface or add a locale.
  should: [add German translations, localise the checkout page, extract the hard-coded strings for i18n, we need
      the app in Japanese, update the .po files, some labels are missing in the French locale, add a new language
      to the UI, fix plural forms in the Polish messages]
  tasks:
    tuning: [support Spanish in the product, these buttons aren't translated, add the new strings to every locale
        file]
    fresh: [make the settings screen available in Korean, internationalise the signup form, the Italian version
        shows English text]
- name: audit-accessibility
  description: Check and fix a page's accessibility.
  should: [run an accessibility audit, screen readers can't use this modal, fix the colour contrast failures, make
      the form WCAG compliant, the menu can't be reached by keyboard, add ARIA labels to the icon buttons, axe reports
      violations on the home page, images are missing alt text]
  tasks:
    tuning: [is this page usable for blind users, check a11y of the date picker, focus order is wrong when tabbing]
    fresh: [VoiceOver reads nothing on the cart button, we need to meet WCAG AA on checkout, make the dropdown accessible]
- name: reduce-bundle-size
  description: Shrink the JavaScript bundle and speed up page load.
  should: [our JS bundle is too big, code-split the admin routes, analyse what's in the webpack bundle, lazy load
      the chart library, the page ships 3 MB of JavaScript, tree shaking isn't removing lodash, cut the first-load
      JS, vite warns that chunks are larger than 500 kB]
  tasks:
    tuning: [main.js doubled in size, trim the frontend build output, load the editor only when it's needed to shrink
        the initial download]
    fresh: [why is the vendor chunk so huge, make the client bundle lighter, we send too much javascript to mobile
        users]
- name: find-memory-leak
  description: Track down a memory leak in a running process.
  should: [the server's memory keeps growing, find the memory leak in the worker, RSS climbs until the process dies,
    take a heap snapshot and see what's retained, node runs out of heap after a few hours, objects are never garbage
      collected, profile memory use with tracemalloc, the app uses more RAM every day]
  tasks:
    tuning: [something is leaking memory in the importer, heap usage never goes down, we restart the service nightly
        because it eats all the RAM]
    fresh: [memory consumption rises steadily under load, java throws OutOfMemoryError after two days up, work out
        what is holding on to all these buffers]
- name: write-postmortem
  description: Write the postmortem of an incident.
  should: [write a postmortem for yesterday's outage, draft the incident report, put together a timeline of the
      downtime, do a blameless retrospective on the payment failure, document the root cause and action items, we
      need an RCA for the customer, write up what happened during the SEV1, fill in the incident review template]
  tasks:
    tuning: [summarise Tuesday's incident and the lessons learned, prepare the post-mortem doc, root cause analysis
        write-up for the API outage]
    fresh: [create an after-action report on the database outage, leadership wants a write-up of last night's incident,
      record the timeline and follow-ups from the downtime]
- name: add-feature-flag
  description: Put a change behind a feature flag, or remove a flag.
  should: [put the new checkout behind a feature flag, add a toggle for dark mode rollout, enable the flag for 10%
      of users, clean up the old feature flags, create a LaunchDarkly flag, add a kill switch for recommendations,
    gate this feature to beta customers, remove the flag now that it's fully on]
  tasks:
    tuning: [hide the redesign behind a toggle, turn the new search on for internal staff only, delete the stale
        new_nav flag]
    fresh: [wrap this code in a flag so we can switch it off, ramp the pricing flag up to half of accounts, make
        the export feature toggleable per tenant]
- name: add-alert
  description: Add a monitoring alert or dashboard.
  should: [alert when the error rate passes 2%, add a Prometheus alert for disk space, build a Grafana dashboard
      for the API, page on-call if the queue backs up, set up a Datadog monitor for latency, 'this alert is too
      noisy, tune the threshold', notify us when the cron job doesn't run, add uptime monitoring for the site]
  tasks:
    tuning: [I want to be paged if p99 goes over a second, create a dashboard of request rates, warn us in Slack
        when CPU is high]
    fresh: [set an alarm on 5xx responses, 'we had no alert when the worker died, add one', add a Grafana panel
        for cache hit rate]
- name: refund-payment
  description: Refund a customer's payment.
  should: [refund order 1042, 'the customer was charged twice, give the money back', issue a partial refund of $20,
    reverse this Stripe charge, return the payment for the cancelled order, a buyer wants their money back, credit
      the shipping fee back to the card, process refunds for the failed deliveries]
  tasks:
    tuning: [pay back the duplicate charge, please reimburse this customer for their last order, refund half of
        the invoice]
    fresh: [send the customer back their 35 euros, undo the card charge on order 88, 'this subscriber was billed
        by mistake, refund them']
- name: onboard-teammate
  description: Give a new team member their accounts and access.
  should: [onboard the new engineer, 'a new hire starts Monday, set up their accounts', give the new contractor
      access to GitHub and Slack, add our new colleague to the team's groups, create accounts for the intern, go
      through the new starter checklist, invite the new developer to the org, provision access for someone joining
      the team]
  tasks:
    tuning: [we have someone joining next week who needs logins, set up the new designer with our tools, grant repo
        access to the new teammate]
    fresh: [get our latest hire into all the systems, first-day setup for the new backend dev, the new analyst needs
        accounts and permissions]
- name: fix-type-errors
  description: Fix errors from a static type checker.
  should: [fix the mypy errors, tsc fails with 14 errors, add type annotations so strict mode passes, pyright complains
      about an optional value, Type 'string' is not assignable to type 'number', get rid of the any types, make
      the type checker happy, 'remove the type: ignore comments']
  tasks:
    tuning: [typescript says the object is possibly undefined, mypy reports an incompatible return type, the typecheck
        step is red]
    fresh: [annotate this module so mypy --strict is clean, TS2345 argument of type error in the cart, resolve the
        typing complaints in the client]
- name: change-terraform
  description: Change cloud infrastructure with Terraform.
  should: [add an S3 bucket in Terraform, terraform plan shows unexpected changes, import the existing VPC into
      state, write a module for the SQS queue, resize the instance through infrastructure as code, the terraform
      state is locked, apply the security group change, provision a Redis cluster in our .tf files]
  tasks:
    tuning: [create the IAM role with terraform, there's drift between AWS and our tf config, add a new subnet to
        the infra code]
    fresh: [define a CloudFront distribution in HCL, terraform apply wants to destroy the database, provision another
        load balancer with our IaC]
unrelated:
  tuning: [what's the weather in Lisbon, book a table for four tonight, explain how quicksort works, rename this
      variable to total, write a haiku about autumn, centre the div on the landing page, convert this CSV to JSON,
    what does this regex do, add a dark theme to the blog, implement a binary search tree, summarise this research
      paper, schedule a meeting with design, how do I exit vim, make the logo bigger, train a classifier on these
      reviews, scrape prices from this website, write a bash script to rename photos, refactor this class into smaller
      ones, 'thanks, that''s all', plot sales by month, fix the typo in the README, parse dates in several formats,
    set up my zsh prompt, draw an architecture diagram, add retry logic to the HTTP client, the button does nothing
      when clicked, who owns the billing service, sort the list by last name, continue, write a cover letter]
  fresh: [what time is it in Tokyo, recommend a science fiction novel, explain closures in JavaScript, move these
      helpers to their own file, write a limerick about cats, make the header sticky, turn this XML into YAML, what
      does this stack trace mean, add pagination controls to the table component, implement an LRU cache, summarise
      this meeting transcript, order more coffee for the office, how do I split a tmux pane, change the font to
      Inter, fine-tune a model on support tickets, download every image on this page, write a script that deduplicates
      contacts, simplify this nested if statement, ok sounds good, make a pie chart of expenses, document the config
      options, format numbers with thousands separators, install neovim plugins, sketch a wireframe for the profile
      page, debounce the search box, the total is off by one cent, where is the login code, reverse a linked list,
    try again, plan a trip to Rome]
near_misses:
  tuning: [bird migration routes in Europe, rotate this image by 90 degrees, release the lock after the write, resolve
      a conflict between two coworkers, get a certificate in project management, my kitchen tap has a leak, translate
      this Python function to Rust, what is the flag of Portugal, show a JavaScript alert box on submit, write a
      review of this restaurant, explain the difference between SQL and NoSQL, what is our refund policy, upgrade
      my flight to business class, delete my old git branches, how much does Kubernetes cost on GCP, design the
      onboarding screens of the mobile app, restore the window size on app start, write a query for the top ten
      customers, call the weather API from this script, test my microphone, commit the transaction before closing
      the connection, add a --verbose flag to the CLI, list running docker containers, hash passwords with bcrypt,
    how much RAM should my laptop have, bundle these PDFs into one, pipeline for cleaning survey data, write a blog
      post about our culture, what type of chart suits this data, offboard a departing employee]
  fresh: [migrate my photos from iCloud to Google, rotate the log files weekly, write a press release about our
      funding, I have a calendar conflict on Thursday, design a gift certificate, improve my memory for names, what
      language is this file written in, flag this email as spam, style the alert banner in red, prepare for my performance
      review, which database should we pick for analytics, how long do card payments take to settle, upgrade our
      Slack plan, show me who last changed this line in git, explain what a Kubernetes operator is, write a job
      ad for a backend engineer, restore my closed browser tabs, insert sample rows into the users table, read the
      Stripe API docs and summarise the rate limits, run an A/B test on the headline, how many commits did we make
      last month, toggle the sidebar when the icon is clicked, install Docker on my Mac, add a show password button
      to the login form, merge these two spreadsheets, compress the hero video, roll back my chair's firmware, write
      the quarterly report for investors, inject this dependency through the constructor, is terraforming Mars possible]
