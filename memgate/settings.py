"""Django's and Celery's settings. docs/configuration.md lists the variables that change them."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import django_stubs_ext

from memgate import home, limits
from memgate.monitoring import logs
from memgate.runtime.database import database_url
from memgate.runtime.sessions import TunedConnection

django_stubs_ext.monkeypatch()

PACKAGE = Path(__file__).resolve().parent
# The wheel carries templates and static files inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

PUBLIC_URL = os.environ.get("MEMGATE_PUBLIC_URL", "http://127.0.0.1:8470").rstrip("/")
_public = urlsplit(PUBLIC_URL)
_extra_hosts = os.environ.get("MEMGATE_ALLOWED_HOSTS", "").replace(",", " ").split()
_bound = os.environ.get("MEMGATE_BIND_HOST", "127.0.0.1")
_extra_hosts.append(f"[{_bound}]" if ":" in _bound else _bound)

SECRET_KEY = home.secret_key()
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", _public.hostname or "localhost", *_extra_hosts]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
CSRF_FAILURE_VIEW = "memgate.core.views.csrf_failure"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
SESSION_ENGINE = "memgate.core.sessions"
SESSION_COOKIE_NAME = "memgate_session"
CSRF_COOKIE_NAME = "memgate_csrf"
if os.environ.get("MEMGATE_BEHIND_PROXY") == "1":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")

MEMGATE_APPS = [
    "memgate.core",
    "memgate.accounts",
    "memgate.writing",
    "memgate.trajectories",
    "memgate.memory",
    "memgate.repeats",
    "memgate.taskmemory",
    "memgate.intake",
    "memgate.intake.leads",
    "memgate.rules",
    "memgate.adherence",
    "memgate.agents",
    "skills",
    "skills.nominations",
    "skills.upkeep",
    "review",
    "review.audit",
    "review.briefs",
    "review.dashboard",
    "review.erasure",
    "review.files",
    "review.markdown_copy",
]
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "pgtrigger",
    *MEMGATE_APPS,
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "memgate.core.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.common.CommonMiddleware",
    "memgate.core.middleware.ErrorMiddleware",
    "memgate.core.idempotency.middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "memgate.urls"
APPEND_SLASH = False
AUTH_USER_MODEL = "core.User"
LOGIN_URL = "sign-in"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.SKILL_JSON_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = 4 * limits.SKILL_FILES

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "memgate.core.pages.chrome",
            ],
            "builtins": ["django.templatetags.static", "memgate.core.templatetags"],
            "loaders": [
                (
                    "django.template.loaders.cached.Loader",
                    [
                        "django.template.loaders.filesystem.Loader",
                        "django.template.loaders.app_directories.Loader",
                    ],
                )
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

_database: dict[str, Any] = dict(dj_database_url.parse(database_url()))
_database["CONN_HEALTH_CHECKS"] = True
_database["DISABLE_SERVER_SIDE_CURSORS"] = True
_database["OPTIONS"] = {
    "pool": {
        "connection_class": TunedConnection,
        "min_size": 1,
        "max_size": 20,
        "timeout": 5,
        # The pauses between tries to reconnect double, so a short limit is what ends an outage promptly.
        "reconnect_timeout": 2,
    },
    "connect_timeout": 10,
    "prepare_threshold": 1,  # for `core.prepared`
    **_database.get("OPTIONS", {}),
}
DATABASES = {"default": _database}

CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL") or "pgmq://"
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {"visibility_timeout": 120}
if CELERY_BROKER_URL == "pgmq://":
    CELERY_BROKER_POOL_LIMIT = 1  # each is a session of the database's
    CELERY_BROKER_TRANSPORT_OPTIONS |= {
        "pool_size": 1,
        "pool_timeout": 5,
        "conn_string": database_url(),
        "init_extension": False,
        "use_notify": True,
        "wait_time_seconds": 0,
        "notify_throttle_interval_ms": 0,
    }
else:
    # A request must not wait for a broker that is down: its job is saved, and the sweep sends it later.
    CELERY_BROKER_TRANSPORT_OPTIONS |= {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 10}
CELERY_TASK_ACKS_LATE = CELERY_TASK_REJECT_ON_WORKER_LOST = CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_DEFAULT_QUEUE = "default"
CELERY_WORKER_PREFETCH_MULTIPLIER = 4
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None

LOGGING = logs.configuration()
METRICS_TOKEN = os.environ.get("MEMGATE_METRICS_TOKEN", "").strip()
