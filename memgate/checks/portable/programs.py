"""What the matcher knows about common programs. Lists of words are strings, which load faster."""

SHELLS = "sh bash zsh dash ksh fish pwsh powershell cmd"
KEYWORDS = "if then elif else while until do ! { }"

# Programs that run the rest of their line, and their options that take a value.
WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "command": "",
    "builtin": "",
    "exec": "-a",
    "time": "-f -o",
    "nohup": "",
    "setsid": "",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "timeout": "-k -s --signal --kill-after",
    "xargs": "-I -n -P -d -L -s -a -E",
    "watch": "-n --interval",
    "corepack": "",
    "cross-env": "",
}

# The same, but a team may want these used, so a `direct` check does not look behind them.
RUNNERS = {
    "npx": "-p --package",
    "bunx": "-p --package",
    "pnpx": "",
    "uvx": "--from --with --python -p",
    "npm exec": "-p --package -w --workspace",
    "pnpm exec": "",
    "pnpm dlx": "--package",
    "yarn exec": "",
    "yarn dlx": "-p",
    "uv run": "--with --python -p --project --directory --group --extra --package --env-file",
    "poetry run": "",
    "pipenv run": "",
    "pdm run": "",
    "pipx run": "--spec",
    "conda run": "-n --name -p --prefix",
    "bundle exec": "",
    "python -m": "",
}

# pnpm, yarn and bun run these when given just the name. Any other word may be a subcommand or a script.
PACKAGE_BINARIES = (
    "biome cypress drizzle-kit eslint jest mocha next nx playwright prettier prisma ts-node tsc tsx turbo "
    "vercel vite vitest wrangler"
)

# Options that take the next word as their value, by program or by program and subcommand.
VALUE_OPTIONS = {
    "git": "-C -c --git-dir --work-tree --namespace",
    "git commit": "-m -F --message --file --author --date --fixup",
    "git tag": "-m -F --message",
    "git merge": "-m -s -X",
    "git stash": "-m --message",
    "git push": "-o --push-option --repo",
    "git log": "-S -G -n --grep --author",
    "git grep": "-e",
    "git clean": "-e --exclude",
    "npm": "--prefix -C -w --workspace --registry --loglevel --cache --userconfig --tag",
    "pnpm": "-C --dir -F --filter --reporter --registry",
    "yarn": "--cwd --registry",
    "grep": "-e -f",
    "sed": "-e -f --expression --file",
    "truncate": "-s --size",
}

# Spellings of one subcommand or flag. The first is the usual one.
ALIASES = {
    "npm": (
        "install i in add isntall",
        "uninstall un remove rm r",
        "update up upgrade",
        "test t",
        "--global -g",
    ),
    "pnpm": ("install i", "remove rm uninstall un", "update up upgrade", "--global -g"),
    "bun": ("install i", "add a", "remove rm"),
    "pip": ("--upgrade -U", "--editable -e", "--requirement -r"),
    "cargo": ("build b", "check c", "test t", "run r", "--release -r"),
    "git add": ("--all -A", "--force -f", "--update -u"),
    "git branch": ("--delete -d", "--force -f"),
    "git checkout": ("--force -f",),
    "git clean": ("--force -f", "--dry-run -n"),
    "git commit": ("--no-verify -n", "--all -a", "--message -m", "--signoff -s"),
    "git push": ("--force -f", "--delete -d", "--dry-run -n"),
    "git rebase": ("--interactive -i",),
    "rm": ("--recursive -r -R", "--force -f"),
    "chmod": ("--recursive -R",),
    "sed": ("--in-place -i",),
    "curl": ("--insecure -k",),
    "docker": ("--force -f", "--all -a", "--volumes -v"),
    "kubectl": ("--namespace -n", "--all-namespaces -A"),
}

# Programs whose long options have one dash, so `-delete` is not a cluster of letters.
SINGLE_DASH = "find go java terraform tofu xcodebuild gcc clang ffmpeg openssl sqlite3"
