"""Scheduled jobs that run `memgate export --pull-request`. They hold no lesson, address or token."""

from typing import Any

from memgate.checks.exporters.base import Files, as_yaml

# With no variable it stops, and never installs whatever a public index has under our name.
INSTALL = 'python3 -m pip install "${MEMGATE_PACKAGE:?Set it to the git URL or wheel of memgate-client}"'
EXPORT = "memgate export --pull-request"
VARIABLES = "MEMGATE_URL and MEMGATE_PACKAGE"
PACKAGE = [
    "MEMGATE_PACKAGE is what pip installs memgate-client from: git+URL@TAG#subdirectory=memgate/light,",
    "or, to follow your server's version, --requirement=https://SERVER/client/requirements.txt",
]


def _github() -> dict[str, Any]:
    token = "${{ secrets.MEMGATE_GITHUB_TOKEN || github.token }}"
    steps = [
        {"uses": "actions/setup-python@v5", "with": {"python-version": "3.12"}},
        {"run": INSTALL, "env": {"MEMGATE_PACKAGE": "${{ vars.MEMGATE_PACKAGE }}"}},
        {"uses": "actions/checkout@v4", "with": {"token": token}},
        {
            "run": f'GH_HOST="${{GITHUB_SERVER_URL#*://}}" {EXPORT}',
            "env": {
                "MEMGATE_URL": "${{ vars.MEMGATE_URL }}",
                "MEMGATE_TOKEN": "${{ secrets.MEMGATE_TOKEN }}",
                "GH_TOKEN": token,
                "GH_ENTERPRISE_TOKEN": token,
            },
        },
    ]
    return {
        "name": "memgate weekly",
        "on": {"schedule": [{"cron": "23 5 * * 1"}], "workflow_dispatch": {}},
        "permissions": {"contents": "write", "pull-requests": "write"},
        "concurrency": "memgate-weekly",
        "jobs": {"pull-request": {"runs-on": "ubuntu-latest", "timeout-minutes": 20, "steps": steps}},
    }


def _gitlab() -> dict[str, Any]:
    """The job's own token can neither push nor open a merge request."""
    job = {
        "image": "python:3.12-trixie",
        "rules": [{"if": '$CI_PIPELINE_SOURCE == "schedule" && $MEMGATE_WEEKLY'}],
        "needs": [],
        "resource_group": "memgate-weekly",
        "variables": {"GITLAB_HOST": "$CI_SERVER_URL"},
        "before_script": ["apt-get update -q && apt-get install -qy glab", INSTALL],
        "script": [
            'git remote set-url origin "$CI_SERVER_PROTOCOL://oauth2@${CI_PROJECT_URL#*://}.git"',
            "git config --replace-all credential.helper ''",
            """git config --add credential.helper '!f() { echo "password=$GITLAB_TOKEN"; }; f'""",
            EXPORT,
        ],
    }
    return {"memgate-weekly": job}


def files(folder: str) -> Files:
    github = [
        "Copy to .github/workflows/memgate-weekly.yml, and let Actions create pull requests.",
        f"Set the variables {VARIABLES}, and the secret MEMGATE_TOKEN.",
        *PACKAGE,
        "For checks to run on the pull request, also set the secret MEMGATE_GITHUB_TOKEN.",
    ]
    gitlab = [
        f"In .gitlab-ci.yml: include: {folder}/gitlab-weekly.yml",
        "Add a weekly pipeline schedule with the variable MEMGATE_WEEKLY=1.",
        f"Set {VARIABLES}.",
        *PACKAGE,
        "Set MEMGATE_TOKEN and GITLAB_TOKEN (a Developer's, with the scope api), masked and protected.",
    ]
    return {
        "github-weekly.yml": as_yaml(_github(), usage="\n".join(github)),
        "gitlab-weekly.yml": as_yaml(_gitlab(), usage="\n".join(gitlab)),
    }
