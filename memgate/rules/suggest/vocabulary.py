"""Names that any programmer knows: programs, their subcommands, libraries and file types."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Recognised without backticks, since they are not English words.
PROGRAMS = _words(
    """npm npx pnpm pnpx yarn bun bunx deno pip pip3 pipx pipenv uv uvx poetry conda pdm git gh cargo rustup
    rustc rustfmt mvn gradle gradlew docker docker-compose podman kubectl helm terraform pulumi gcloud sudo rm
    chmod chown pkill killall curl wget ssh scp rsync apt apt-get brew pytest tox nox jest vitest mocha tsc
    ts-node tsx eslint prettier biome ruff mypy pyright flake8 isort pylint rspec rubocop bundler gofmt
    golangci-lint bazel cmake psql mysql redis-cli alembic prisma grep rg sed awk nvm lerna wrangler vercel
    xcodebuild dotnet jq virtualenv"""
)
# Programs only in backticks, or before one of the subcommands below.
WORDLIKE_PROGRAMS = _words(
    """go make just node python python3 ruby java bundle gem rails rake composer php find cat ls cd cp mv kill
    head tail sleep echo touch source bash sh black aws az turbo nx next vite flutter dart swift mix hatch
    playwright systemctl dd tar less vim nano open watch"""
)
# A reminder on one of these alone would come up all the time.
EVERYDAY_PROGRAMS = _words("git gh go node python python3 npm pnpm yarn cargo make bash sh cd ls cat echo")
SUBCOMMANDS = _words(
    """install uninstall add ci run test build dev start publish update upgrade get mod tidy fmt vet clean
    push pull commit reset rebase merge checkout switch restore stash tag cherry-pick revert apply destroy
    delete prune exec audit fix sync lock freeze compose down up deploy migrate db config init clippy check"""
)
# Programs that do one job, of which a repository picks one.
RIVALS = (("npm", "yarn", "pnpm", "bun"), ("pip", "uv", "poetry", "pipenv", "pdm"))
PRODUCT_PROGRAMS = {
    "maven": "mvn",
    "homebrew": "brew",
    "webpack": "webpack",
    **{program: program for program in PROGRAMS},
}
RUN_BY = {
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm"), ("python", "pytest")),
    "bundle": ("rspec", "rake", "rubocop"),
}
CHANGES_DEPENDENCIES = ("install", "add", "ci", "remove", "uninstall", "update", "upgrade", "sync")
INSTALL_SUBCOMMAND = {"uv": "add", "poetry": "add", "pdm": "add"}

FLAG_OWNERS = {
    "--no-verify": ("git commit", "git push"),
    "--no-gpg-sign": ("git commit",),
    "--amend": ("git commit",),
    "--hard": ("git reset",),
    "--force-with-lease": ("git push",),
    "--legacy-peer-deps": ("npm install",),
    "--break-system-packages": ("pip install",),
    "--release": ("cargo",),
    "--privileged": ("docker run",),
    "-auto-approve": ("terraform",),
}

LIBRARIES = {
    "python": _words(
        """requests httpx aiohttp urllib urllib2 urllib3 os.path pathlib pickle pytz unittest unittest.mock
        mock nose optparse argparse click typer logging loguru structlog pandas polars numpy six simplejson
        ujson orjson subprocess threading multiprocessing asyncio dataclasses pydantic attrs sqlalchemy flask
        fastapi django pdb ipdb distutils pkg_resources psycopg2 boto3 torch tensorflow dateutil"""
    ),
    "javascript": _words(
        """lodash lodash-es underscore ramda moment dayjs date-fns luxon axios node-fetch jquery react
        react-dom redux mobx zustand vuex pinia enzyme styled-components classnames clsx express chalk
        prop-types rxjs zod yup joi sinon chai fs child_process"""
    ),
    "go": _words("io/ioutil ioutil logrus zap slog log/slog testify math/rand"),
    "rust": _words("anyhow thiserror lazy_static once_cell chrono tokio async_std openssl reqwest"),
    "java": _words("lombok log4j java.util.logging org.joda.time"),
    "ruby": _words("httparty faraday open-uri ostruct"),
}
MODULE_PATHS = {
    "ioutil": "io/ioutil",
    "logrus": "github.com/sirupsen/logrus",
    "testify": "github.com/stretchr/testify",
    "zap": "go.uber.org/zap",
}

# Where Python's commonly imported classes live.
PYTHON_HOMES = {
    **{
        f"datetime.{name}": f"datetime.datetime.{name}"
        for name in ("utcnow", "utcfromtimestamp", "now", "today")
    },
    "date.today": "datetime.date.today",
}
BUILTINS = _words(
    """print pprint eval exec open input breakpoint getattr hasattr setattr isinstance alert confirm fetch
    puts panic println sleep exit unwrap"""
)
KEYWORDS = _words(
    "try catch finally if else for while switch class function const type async await new this null"
)
METHODS = _words("unwrap expect clone forEach then innerHTML utcnow printStackTrace html_safe update_column")

EXTENSIONS = {
    "python": "py",
    "javascript": "js",
    "typescript": "ts",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "ruby": "rb",
    "vue": "vue",
}
FILE_TYPES = _words(
    """py pyi js jsx mjs cjs ts tsx go rs java rb vue kt swift c h cpp cs md mdx rst txt json jsonl yaml yml
    toml ini cfg conf lock sum mod sql proto sh css scss less html xml env csv snap pem key png jpg svg pot po
    gradle properties plist pbxproj tf tfstate db sqlite ipynb dart php"""
)
# Files that people name in words.
NAMED_FILES = {
    r"readme": ("README*",),
    r"change ?logs?": ("CHANGELOG*",),
    r"lock ?files?|锁文件|lock ?文件": (
        *("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "uv.lock", "poetry.lock"),
        *("Cargo.lock", "Gemfile.lock", "go.sum"),
    ),
    r"licen[sc]e": ("LICENSE*",),
    r"node_modules": ("**/node_modules/**",),
    r"vendor(?:ed)?": ("**/vendor/**",),
}
TEST_FILES = (
    *("**/tests/**", "**/test/**", "**/__tests__/**", "**/spec/**"),
    *("**/*.test.*", "**/*.spec.*", "**/*_test.*", "**/test_*.py"),
)

# Signs of a language in a lesson's words, the most telling first.
LANGUAGE_SIGNS = (
    ("vue", r"(?i:\bvue\b)"),
    ("python", r"(?i:\bpython\b|\bdjango\b)|\.py\b"),
    ("typescript", r"(?i:\btypescript\b)|\.tsx?\b|\bTS\b"),
    ("javascript", r"(?i:\bjavascript\b)|\bJS\b"),
    ("rust", r"(?i:\brust\b|\bclippy\b|\bcrates?\b)|\.rs\b|\w!(?:\(|`)|#\[|\.unwrap\(|\bstd::"),
    ("go", r"(?i:\bgolang\b)|\bin Go\b|\bGo code\b|\.go\b|\b(?:fmt|log|context|errors|time|os)\.[A-Z]\w"),
    ("java", r"(?i:\bjava\b|\bspring\b)|System\.(?:out|err)|printStackTrace|@Autowired"),
    ("ruby", r"(?i:\bruby\b|\brails\b)|\.rb\b|\bputs\b|binding\.pry|\bTime\.(?:now|current|zone)"),
    ("python", r"\b(?:datetime|typing|pytest|os|sys|subprocess|asyncio)\.|\bprint\b|utcnow|\bexcept:|noqa"),
    ("typescript", r"\b(?:console|process|window|document|JSON|Math|React)\.|@ts-|`(?:as )?any`|innerHTML"),
    ("typescript", r"\b(?:React|localStorage|debugger|use[A-Z]\w+)\b|`(?:var|enum)`|\.only\b"),
    ("python", r"\b(?:Optional|Union|List|Dict|Tuple)\[|\b(?:None|True|False)`"),
    ("typescript", r"`@[\w-]*/|`<\w+ ?/?>`|\bas const\b|\b(?:JSX|Tailwind|Next\.js|Vitest|Jest)\b"),
    ("javascript", r"`(?:\w+\.)?[a-z]+[A-Z]\w*\(\)`|\b(?:alert|confirm|fetch)\("),
    ("python", r"`[a-z]+_\w+\(\)`"),
)
