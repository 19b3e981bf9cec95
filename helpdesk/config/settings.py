"""The one settings module. docs/operating.md lists the environment variables it reads."""

from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext

from helpdesk import __version__
from helpdesk.config import environment as env

django_stubs_ext.monkeypatch()  # Lets annotations such as ModelAdmin[User] run.

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
PACKAGE_DIR = Path(__file__).resolve().parent.parent
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent

# The desk

DEBUG = env.read("NURSEDESK_DEBUG", env.boolean, False, expected="true or false")
DEMO = env.read("NURSEDESK_DEMO", env.boolean, False, expected="true or false")
DATA_DIR = env.make_private(env.find_data_dir())
if DEMO:  # The demo has its own folder, and uses no real database, broker or mail server.
    DATA_DIR = env.make_private(DATA_DIR / "demo")
    env.forget("DATABASE_URL", "REDIS_URL", "EMAIL_URL")
GIVEN_PHONE_REGION = env.read(
    "NURSEDESK_PHONE_REGION", env.phone_region, "", expected="a country code such as ZA or KE"
)
GIVEN_TIME_ZONE = env.read(
    "NURSEDESK_TIME_ZONE", env.time_zone, "", expected="a time zone such as Africa/Nairobi"
)
# Where the environment gives none, `inbox.country` replaces these with the desk's own choice.
PHONE_REGION = GIVEN_PHONE_REGION or "ZA"
TIME_ZONE = GIVEN_TIME_ZONE or "Africa/Johannesburg"
PUBLIC_URL = env.read(
    "NURSEDESK_PUBLIC_URL",
    env.origin,
    "",
    expected="an address with no path, such as https://desk.example.org",
)
SERVED_AT_FILE = DATA_DIR / "address"  # Where `serve` last listened, for links that commands print.
LANGUAGE_CODE = "en-gb"

# Django

INSTALLED_APPS = [
    "helpdesk.config",
    "helpdesk.accounts",
    "helpdesk.triage",
    "helpdesk.inbox",
    "helpdesk.delivery",
    "helpdesk.imports",
    "helpdesk.register",
    "helpdesk.review",
    "helpdesk.model_admin",
    "helpdesk.privacy",
    "helpdesk.reports",
    "helpdesk.supervision",
    "helpdesk.surveillance",
    "helpdesk.monthly",
    "helpdesk.replay",
    "helpdesk.demo",
    "helpdesk.ui",
    "helpdesk.insights",
    "helpdesk.api",
    "django.contrib.admin.apps.SimpleAdminConfig",  # Commands start without the admin's pages.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "django_otp",
    "django_otp.plugins.otp_totp",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "helpdesk.config.middleware.limit_database_waits",
    "helpdesk.config.middleware.answer_health_check",
    "helpdesk.config.polls.PollsWait",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "django.middleware.http.ConditionalGetMiddleware",  # Gzip weakens the static files' ETags.
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "helpdesk.config.middleware.log_request",
    "helpdesk.config.middleware.add_security_headers",
    "helpdesk.config.middleware.refuse_large_body",
    "helpdesk.config.middleware.use_desks_country",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "helpdesk.accounts.access.record_activity",
    "helpdesk.accounts.access.SignInRequired",
    "helpdesk.config.middleware.RefuseImpossibleIds",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "helpdesk.config.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,  # With no loaders named, Django caches compiled templates.
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "helpdesk.config.context_processors.desk",
            ],
        },
    },
]
# In each process's own memory, and never in Redis, because the queue's rows hold mothers' words.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 2_000},
    }
}
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True

# Room for 1,000 messages at a provider's limit of 4,096 characters, each escaped in JSON.
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 1024 * 1024
MAX_UPLOAD_SIZE = 128 * 1024 * 1024

# Database

POSTGRES = env.read(
    "DATABASE_URL", env.postgres_url, None, expected="like postgres://user:password@host/name"
)
DATABASE_WAIT_SECONDS = env.read(
    "NURSEDESK_DATABASE_WAIT_SECONDS",
    env.whole_number(1, 3600),
    20 if POSTGRES else 300,  # On SQLite this limits workers and commands too.
    expected="a whole number from 1 to 3600",
)
SQLITE: dict[str, Any] = {
    "ENGINE": "helpdesk.sqlite",
    "NAME": DATA_DIR / "nursedesk.sqlite3",
    "OPTIONS": {
        # Writers queue for the lock up front, where they can wait, instead of failing midway.
        "transaction_mode": "IMMEDIATE",
        "timeout": DATABASE_WAIT_SECONDS,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    },
}
if POSTGRES:
    POSTGRES["ENGINE"] = "helpdesk.config.postgres"
DATABASES = {"default": {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True, **(POSTGRES or SQLITE)}}

# Celery

REDIS_URL = env.read("REDIS_URL", env.redis_url, "", expected="like redis://host:6379/0")
BROKER_DIR = DATA_DIR / "broker"
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if REDIS_URL:
    CELERY_BROKER_URL = REDIS_URL
    # Publishing gives up at once when Redis is down: the sweep will find the work.
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "max_retries": 0,
        "socket_connect_timeout": 1,
        "socket_timeout": 2,
    }
else:
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "helpdesk.config.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": env.make_private(BROKER_DIR),
        "data_folder_out": BROKER_DIR,
        "control_folder": BROKER_DIR,
        "polling_interval": 0.02,
    }
    # On this transport a worker that has reached its prefetch limit stalls for two seconds.
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_DEFAULT_QUEUE = "outside"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_ROUTES = {
    "helpdesk.inbox.tasks.learn": {"queue": "learning"},
    "helpdesk.inbox.tasks.sweep": {"queue": "learning"},
}
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

# Mail

MAIL_SERVER: dict[str, Any] = env.read(
    "EMAIL_URL", env.mail_url, {}, expected="like smtp+tls://user:password@host:587"
)
MAIL_CONFIGURED = bool(MAIL_SERVER)
globals().update(MAIL_SERVER)
EMAIL_TIMEOUT = 15
PUBLIC_HOST = urlsplit(PUBLIC_URL).hostname or "localhost"
DEFAULT_FROM_EMAIL = env.read(
    "NURSEDESK_EMAIL_FROM", str, f"Nursedesk <nursedesk@{PUBLIC_HOST}>", expected="an address"
)

# Security

GIVEN_SECRET_KEY = env.read(
    "NURSEDESK_SECRET_KEY", env.long_secret, "", expected="at least 50 random characters"
)
SECRET_KEY_FILE = DATA_DIR / "secret_key"
SECRET_KEY = GIVEN_SECRET_KEY or env.load_secret_key(
    SECRET_KEY_FILE, is_first_run=bool(POSTGRES) or not SQLITE["NAME"].exists()
)
METRICS_TOKEN = env.read(
    "NURSEDESK_METRICS_TOKEN", env.token, "", expected="at least 32 random letters and digits"
)
GIVEN_HOSTS = env.read("NURSEDESK_ALLOWED_HOSTS", str, "", expected="host names")
ALLOWED_HOSTS = [
    "localhost",
    "127.0.0.1",
    "[::1]",
    PUBLIC_HOST,
    *GIVEN_HOSTS.replace(",", " ").split(),
]
CSRF_FAILURE_VIEW = "helpdesk.config.errors.stale_form"
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
BEHIND_TLS = PUBLIC_URL.startswith("https://")
if BEHIND_TLS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    # A program that is redirected drops what it was posting, and has already sent its secret.
    SECURE_REDIRECT_EXEMPT = ["^api/", "^hooks/"]
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Signing in

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "helpdesk.accounts.authentication.StaffBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}", "OPTIONS": options}
    for name, options in [
        ("MinimumLengthValidator", {"min_length": 10}),
        ("UserAttributeSimilarityValidator", {"user_attributes": ["username", "display_name"]}),
        ("CommonPasswordValidator", {}),
        ("NumericPasswordValidator", {}),
    ]
]
AUTH_PASSWORD_VALIDATORS.append({"NAME": "helpdesk.accounts.users.LiftLockout"})
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "/"
PASSWORD_RESET_TIMEOUT = 24 * 60 * 60
SESSION_ENGINE = "helpdesk.accounts.sessions"
SESSION_COOKIE_AGE = 60 * env.read(
    "NURSEDESK_IDLE_MINUTES",
    env.whole_number(5, 10080),
    60,
    expected="a whole number from 5 to 10080",
)
# Browsers share cookies between ports, and the demo often runs beside a real desk.
SESSION_COOKIE_NAME = "demo_sessionid" if DEMO else "sessionid"
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
OTP_TOTP_ISSUER = "Nursedesk"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
# A clinic shares one address, so one nurse's mistakes must not lock out the others.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "helpdesk.accounts.authentication.find_client_address"
AXES_USERNAME_CALLABLE = "helpdesk.accounts.authentication.find_username"
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_DISABLE_ACCESS_LOG = True  # Sign-ins go in the audit log.

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "helpdesk.accounts.authentication.ApiTokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["helpdesk.accounts.access.IsStaff"],
    "DEFAULT_PARSER_CLASSES": ["helpdesk.api.formats.BoundedJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["helpdesk.api.formats.QuickJSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "helpdesk.api.exceptions.handle_exception",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Nursedesk API",
    "VERSION": __version__,
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "helpdesk.api.exceptions.add_error_responses",
    ],
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["helpdesk.accounts.access.IsStaffOrGateway"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

# Logging

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "helpdesk.config.logs.RedactingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        },
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "helpdesk": {"level": "INFO"},
        # The demo's sign-ins must not scroll off the terminal.
        "helpdesk.access": {"level": "WARNING" if DEMO else "INFO"},
        "waitress.queue": {"level": "ERROR"},
    },
}
