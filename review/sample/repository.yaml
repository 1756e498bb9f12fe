# Sample data: as much of the invented team's repository as the tutorial touches.

README.md: |
  # payments (sample data)

  `memgate sample` wrote this repository for memgate's tutorial. The team, its code and the transcripts in
  `sample/history` are invented. `sample/prepared-answers` stands in for a model.

.gitignore: |
  /sample/

api/settlement/report.py: |
  from datetime import UTC, datetime


  def heading():
      return f"Settlement report, {datetime.now(UTC):%d %B %Y}"

api/settlement/late.py: |
  from datetime import UTC, datetime


  def is_late(cutoff):
      return cutoff < datetime.now(UTC)

api/webhooks/registry.py: |
  HANDLERS = {}

sample/tool-call.json: |
  {"hook_event_name": "PreToolUse", "session_id": "tutorial", "tool_name": "Bash",
   "tool_input": {"command": "alembic revision -m fee"}}
