"""Django's settings. `site.open_site` names the data folder and the public address in the environment."""

import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from workup.web import postgres

DATA = Path(os.environ.get("WORKUP_DATA", "workup-data"))
SCRATCH = DATA / "scratch"
PUBLIC_URL = os.environ.get("WORKUP_PUBLIC_URL", "")
MOST_UPLOAD_BYTES = 200_000_000
IDLE_LIMIT = timedelta(minutes=30)

# `site.open_site` reads it from the database.
SECRET_KEY = ""
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS = [urlsplit(PUBLIC_URL).netloc.removesuffix(f":{urlsplit(PUBLIC_URL).port}")]
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = LANGUAGE_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "workup.web",
    "axes",
    "django_htmx",
    # Installed, it serves its documentation page from its own files and not from another host.
    "ninja",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
]
MIDDLEWARE = [
    "workup.web.health.health_check",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "workup.web.access.private_pages",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "workup.web.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.i18n", "workup.web.templatetags.figures"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.template.context_processors.i18n",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "workup.web.views.session.page_mark",
            ],
        },
    }
]
FORM_RENDERER = "workup.web.forms.fields.Renderer"

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA / "workup.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A save is on the disk before it is acknowledged, and readers never wait for it.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; "
            "PRAGMA secure_delete=ON",
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
        },
    }
}
if _url := os.environ.get("WORKUP_DATABASE_URL"):
    DATABASES = {"default": postgres.database_at(_url)}
    MIDDLEWARE.append("workup.web.postgres.middleware.RefuseNul")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "web.Person"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
# A ward shares one address, so one person's mistakes must not lock out the rest.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "workup.web.people.name_tried"
AXES_LOCKOUT_TEMPLATE = "locked.html"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
SESSION_COOKIE_NAME = "workup_session"
SESSION_COOKIE_AGE = int(IDLE_LIMIT.total_seconds())
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
CSRF_COOKIE_NAME = "workup_csrf"
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "workup.web.views.session.stale_token"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

# A study's form has several fields for each of up to 2,000 columns; rules may be 5 MB before encoding.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
DATA_UPLOAD_MAX_MEMORY_SIZE = 16_000_000
DATA_UPLOAD_MAX_NUMBER_FILES = 1

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("vi", "Tiếng Việt"), ("zh-hans", "简体中文")]
LANGUAGE_COOKIE_AGE = 365 * 86_400
LOCALE_PATHS = [Path(__file__).with_name("locale")]
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"discreet": {"()": "workup.web.logs.Discreet"}},
    "handlers": {"terminal": {"class": "logging.StreamHandler", "formatter": "discreet", "level": "ERROR"}},
    "root": {"handlers": ["terminal"]},
}
