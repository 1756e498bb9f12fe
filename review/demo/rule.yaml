# Sample data: a rule that the invented team has approved.
name: no-utcnow
memory_about: utcnow
stage: block
check: {kind: code, language: python, pattern: datetime.utcnow()}
violations: [{text: "cutoff = datetime.utcnow()"}]
allowed: [{text: "cutoff = datetime.now(UTC)"}]
hits_days_ago: [13, 13, 12, 10, 10, 10, 7, 4, 1]
