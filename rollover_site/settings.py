"""Settings. All that differs between installations comes from the environment."""

from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from . import datadir, environment

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel holds templates/ and static/ inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = datadir.prepare()

SECRET_KEY = environment.text("ROLLOVER_SECRET_KEY") or datadir.secret(DATA_DIR, "secret-key")
OWNER_TOKEN = environment.text("ROLLOVER_TOKEN") or datadir.secret(DATA_DIR, "token")
DEFAULT_MODEL = environment.text("ROLLOVER_MODEL")
DEFAULT_MODEL_WINDOW = environment.number("ROLLOVER_CONTEXT_WINDOW", 4096)
MAX_RUNNING_TURNS = environment.number("ROLLOVER_MAX_TURNS", 1) or 100
PUBLIC_URL = environment.public_url()
REDIS_URL = environment.address(
    "REDIS_URL", ("redis", "rediss", "unix"), "redis://:password@host:6379"
)

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "rollover_site.accounts",
    "sessions_app",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "sessions_app.web.compression.GZipMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "rollover_site.middleware.ContentSecurityPolicyMiddleware",
    "rollover_site.middleware.ReleaseConnectionMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "rollover_site.accounts.middleware.SignInRequiredMiddleware",
]
ROOT_URLCONF = "rollover_site.urls"
ASGI_APPLICATION = "rollover_site.asgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "libraries": {"rollover": "sessions_app.web.templatetags"},
        },
    }
]

SQLITE_DATABASE = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": DATA_DIR / datadir.DATABASE_FILE,
    "CONN_MAX_AGE": None,
    "OPTIONS": {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    },
}
DATABASES = {"default": environment.postgresql() or SQLITE_DATABASE}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
if REDIS_URL:
    _redis = {"address": REDIS_URL, "socket_connect_timeout": 3, "socket_timeout": 3}
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {"hosts": [_redis]},
        }
    }

# Every request needs a sign-in, and cookies are bound to a host, so any name may reach us.
ALLOWED_HOSTS = ["*"]
if PUBLIC_URL:
    ALLOWED_HOSTS = [urlsplit(PUBLIC_URL).hostname or "", "127.0.0.1", "localhost"]
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Browsers share cookies between ports, so each installation names its own.
_installation = sha256(f"cookie {SECRET_KEY}".encode()).hexdigest()[:8]
SESSION_COOKIE_NAME = f"rollover_{_installation}"
CSRF_COOKIE_NAME = f"rollover_csrf_{_installation}"
SESSION_COOKIE_AGE = 90 * 24 * 3600
AUTHENTICATION_BACKENDS = [
    "django.contrib.auth.backends.ModelBackend",
    "rollover_site.accounts.tokens.LinkBackend",
]
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# Room for the longest message with every character escaped.
DATA_UPLOAD_MAX_MEMORY_SIZE = 128 * 1024 * 1024

# The address changes with the files, so browsers may keep them for good.
_static = ASSETS_DIR / "static"
STATICFILES_DIRS = [_static]
STATIC_URL = f"/static/{max((int(f.stat().st_mtime) for f in _static.rglob('*')), default=0):x}/"
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_MAX_AGE = 365 * 24 * 3600

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [PACKAGE_DIR.parent / "sessions_app" / "locale"]
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "psycopg.pool": {"level": "ERROR"},
        "channels_redis": {"level": "CRITICAL"},  # The relay reports an outage, in one line.
    },
}
