import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memgate.checks.matching import hits, prove
from memgate.checks.schema import Sample
from memgate.rules.suggest import Attempt, suggest
from memgate.rules.suggest.idioms import IDIOMS

# The lesson, its language, something that breaks it, and a near miss.
LESSONS = [
    ("Use pnpm, not npm.", None, "cd web && npm i left-pad", "pnpm add npm-check"),
    ("不要用 npm install，统一用 pnpm", None, "npm i", "npm run build"),
    ("Always use uv for dependencies.", None, "pip install rich", "uv pip install rich"),
    ("Never run demo-wipe", None, "demo-wipe --all", "ls demo-wipe"),
    ("Never push directly to main", None, "git push origin HEAD:main", "git push origin topic"),
    ("Run tests with `uv run pytest`, not bare `pytest`", None, "pytest -q", "uv run pytest -q"),
    ("Never run `terraform apply` without `-target`", None, "terraform apply", "terraform apply -target=a"),
    ("Always run `npm ci --ignore-scripts`", None, "npm ci", "npm ci --ignore-scripts"),
    ("`git clean -fd` wipes local fixtures", None, "git clean -d -f", "git clean -n"),
    (
        "禁止执行 `docker compose down -v`，会清空数据库",
        None,
        "docker compose down -v",
        "docker compose down",
    ),
    ("All commits must be signed off (`git commit -s`).", None, "git commit -m x", "git commit -sm x"),
    ("Use `make test` — running pytest directly skips the fixtures.", None, "pytest", "make test"),
    ("Never use `# noqa` without a reason", "python", "a = 1  # noqa", "a = 1  # noqa: E501"),
    ("`make lint` checks this: os/exec.Command must not be called.", None, "exec.Command(a)", "make lint"),
    ("Never call `pytest` directly", None, "pytest -x", "uv run pytest -x"),
    ("不要直接向 main 推送", None, "git push origin main", "git push origin topic"),
    ("Do not run `sh tools/reset.sh` without the owner's approval", None, "./tools/reset.sh", "ls tools"),
    ("Use httpx, not requests.", None, "from requests import get", "import requests_mock"),
    (
        "Import `z` from `zod/v4`, not from `zod`",
        "ts",
        "import { z } from 'zod'",
        "import { z } from 'zod/v4'",
    ),
    (
        "Don't import `render` from `enzyme`",
        None,
        "import { render } from 'enzyme'",
        "import { a } from 'enzyme'",
    ),
    ("Don't use `github.com/pkg/errors`", "go", 'import "github.com/pkg/errors"', 'import "errors"'),
    ("Never call `datetime.utcnow()`", None, "at = datetime.utcnow()", "at = datetime.now(UTC)"),
    ("Use `model_dump()` instead of `.dict()`", "python", "order.dict()", "dict(order)"),
    ("Never use `println!` or `dbg!`", None, "fn f() { dbg!(1); }", "fn f() { info!(1); }"),
    ("禁止使用 `System.out.println`", None, "System.out.println(1);", "log.info(1);"),
    ("Use `Time.current`, not `Time.now`", None, "at = Time.now.utc", "at = Time.current"),
    ("Use `Link` instead of `<a>`", "javascript", "const b = <a href={to}>x</a>", "const b = <abbr>x</abbr>"),
    ("Avoid the `any` type", None, "let a: any[]", "Promise.any(all)"),
    ("Vue 模板里不能用可选链", None, "<template><p :a='b?.c'/></template>", "<script>b?.c</script>"),
    ("Never add `@ts-ignore`", None, "// @ts-ignore", "// @ts-expect-error"),
    ("payment-sdk is called, never edited", None, "payment-sdk/pay.js", "src/payment-sdk.js"),
    ("Files under `src/gen/` are generated. Don't edit them.", None, "src/gen/a.ts", "src/general.ts"),
    ("不要手动修改 `api/client` 下的文件", None, "api/client/a.go", "api/server/a.go"),
    ("Touch the models, add a migration", None, "shop/models.py", "shop/models.py\nshop/migrations/2.py"),
    ("修改 `api.proto` 后必须更新 `docs/api.md`", None, "api.proto", "api.proto\ndocs/api.md"),
    ("Never set `verify=False`", "python", "get(url, verify=False)", "get(url, verify=True)"),
    ("Do not install `left-pad`", "js", "import pad from 'left-pad'", "import pad from './pad'"),
    ("This is a bun monorepo.", None, "yarn add zod", "bun add zod"),
    ("Risky commands (`helm uninstall`) require approval.", None, "helm uninstall web", "helm list"),
    ("`kubectl delete` 需要先得到确认", None, "kubectl delete pod a", "kubectl get pod a"),
    ("Always run `npx eslint --cache`", None, "npx eslint .", "npx eslint --cache ."),
    ("Ask me before editing `infra/`", None, "infra/main.tf", "docs/infra.md"),
    ("Keep `.idea/` out of git", None, ".idea/misc.xml", "docs/idea.md"),
    ("Off limits: `archive/`", None, "archive/a.py", "src/archive.py"),
    ("Avoid enums and default exports", "ts", "export default a;", "type A = { b: 1 };"),
    ("Never touch `process.env`", "ts", "process.env.PORT", "process.cwd()"),
    ("Don't instantiate `Redis`", "ts", "new Redis(url)", "let cache: Redis"),
    ("Avoid the `os` helpers (`os.system`, `os.popen`)", "python", "import os\nos.popen(a)", "import os"),
    ("Our formatter is ruff, not `isort`.", None, "isort .", "ruff format"),
    ("Don't use `Task.run()` instead of `Task.start()`", "python", "Task.run()", "Task.start()"),
    ("Never run `prisma db push`", None, "pnpm --filter api prisma db push", "pnpm add prisma"),
    ("Run `yarn jest`, not `jest`", None, "jest --watch", "yarn jest --watch"),
    ("Strip any `breakpoint()` calls before you push", "python", "breakpoint()", "breakpoints = []"),
    ("Never run `git push`, even if the tests pass", None, "git push", "git pull"),
    ("`eval` must not appear in handlers", "python", "eval(text)", "evaluate(text)"),
    ("服务端代码不能出现 `print()`", "python", "print(a)", "log.info(a)"),
]


@pytest.mark.parametrize(("lesson", "language", "violation", "near_miss"), LESSONS)
def test_a_draft_hits_the_violation_and_spares_the_near_miss(lesson, language, violation, near_miss):
    suggestion = suggest(lesson, language)
    assert suggestion.check, suggestion.reason
    assert hits(suggestion.check, Sample(violation))
    assert not hits(suggestion.check, Sample(near_miss))
    prove(suggestion.check, suggestion.violations, suggestion.allowed)


@pytest.mark.parametrize(
    "lesson",
    [
        "Don't forget to run `make lint`",
        "Do not assume `user.id` is numeric",
        "Never remove `key` props",
        "Never run `make deploy` before the tests pass",
        "If the build is red, don't run `git push`",
        "Do not run `make seed` while the server is up",
        "`pytest -k name` runs only one test",
        "These must pass: `go test -race ./...`",
        "Do not confuse `Order` with `OrderDraft`",
        "Never call `reload()` inside a transaction",
        "不要在循环里调用 `query()`",
        "`make docs` fails on Windows",
        "Keep fixtures in `conftest.py`, never in `helpers.py`",
        "The key is `order_id`, not `order_number`",
        "Use `connect(url, timeout)` instead of `connect(url)`",
        "Plain `pytest` skips the tests under `tests/slow/`.",
        "Do not use `Base` prefixed classes",
        "Don't use `os.getlogin()` to decide who may deploy",
        "Don't add `asyncio.Lock` by default",
        "Do not mix styles: `Enum` for closed sets, strings for open ones",
        "Code 117 means that the buyer cancelled.",
        "不要过度设计，保持函数简短",
        "",
    ],
)
def test_a_lesson_that_needs_judgement_gets_no_check(lesson):
    suggestion = suggest(lesson, "python")
    assert (suggestion.check, suggestion.violations) == (None, [])
    assert "names no command" in suggestion.reason


def test_repeated_words_do_not_make_the_grammar_backtrack_for_ever():
    assert suggest("不要" + "在a中" * 1300).check is None


def test_places_become_globs():
    check = suggest("No `console.log` in `src/`, except in `src/cli/`.").check
    found = [
        hits(check, Sample("console.log(1)", path)) for path in ("src/a.ts", "src/cli/a.ts", "tools/a.ts")
    ]
    assert found == [True, False, False]


@pytest.mark.parametrize(
    "lesson",
    [
        "Use the client in `src/net/` instead of `axios`",
        "Never import `axios` because the wrapper in `src/net/` retries",
        "不要引入 `axios`，请求都写在 `src/net/` 里",
    ],
)
def test_where_the_alternative_lives_does_not_limit_the_ban(lesson):
    assert hits(suggest(lesson).check, Sample("import axios from 'axios'", "src/pages/home.ts"))


def test_a_place_named_in_words_is_pointed_out():
    assert "in request handlers" in suggest("Avoid `time.sleep()` in request handlers").reason


def test_a_reminder_is_offered_for_the_paths_and_commands_mentioned():
    reminder = suggest("After `make seed`, think about who reads `billing/rates.py`.").reminder
    assert reminder.as_json() == {
        "kind": "reminder",
        "paths": ["billing/rates.py"],
        "commands": [["make", "seed"]],
    }


def test_no_reminder_is_tied_to_prose_or_to_an_everyday_program():
    assert suggest("Our git hooks add/remove the trailer; see github.com/acme/hooks.").reminder is None


def test_the_failing_and_fixed_steps_draft_what_the_wording_does_not():
    attempt = Attempt("cd api && pytest tests/unit", "cd api && poetry run pytest tests/unit")
    suggestion = suggest("The tests need poetry's environment.", attempts=[attempt])
    assert hits(suggestion.check, Sample("pytest -x"))
    assert not hits(suggestion.check, Sample("poetry run pytest -x"))
    assert suggestion.violations == [Sample(attempt.failed)]


def test_steps_that_the_lesson_does_not_speak_of_draft_nothing():
    assert suggest("Refunds take a week.", attempts=[Attempt("npm test", "pnpm test")]).check is None
    assert (
        suggest("`go list` needs a cache.", attempts=[Attempt("lint ./...", "go list ./...")]).check is None
    )
    assert suggest("The file is b.txt", attempts=[Attempt("cat a.txt", "cat b.txt")]).check is None


@pytest.mark.parametrize("idiom", IDIOMS, ids=lambda idiom: f"{idiom.language} {idiom.name}")
def test_every_idiom_passes_its_own_samples(idiom):
    assert idiom.draft().holds()


PIECES = [
    "never use ",
    "don't edit ",
    "不要运行",
    "never set ",
    "`",
    "``",
    "git ",
    "a.b",
    "(",
    ")",
    " in ",
    "src/",
    "*",
    "--x",
    '"',
]
PIECES += [
    ", ",
    ". ",
    " not ",
    "\n",
    "{",
    "[",
    "$A",
    "\\",
    "import ",
    " from ",
    "\ue000",
    "\ud83d",
    "..",
    "always use ",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.sampled_from([None, "shell", "go", "ts"])
)
def test_any_text_gives_a_proven_draft_or_none(lesson, language):
    suggestion = suggest(lesson, language)
    if suggestion.check:
        prove(suggestion.check, suggestion.violations, suggestion.allowed)
    assert suggestion.reason
