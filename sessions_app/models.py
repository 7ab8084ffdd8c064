import json
import uuid
from typing import Any

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from sessions_app.context.codec import FORMAT_VERSION, scrub
from sessions_app.context.presets import HEADLESS_DEFAULT

MIN_WINDOW = 4096
MAX_WINDOW = 100_000_000
WINDOW_RANGE = [MinValueValidator(MIN_WINDOW), MaxValueValidator(MAX_WINDOW)]


class AnyTextField(models.TextField):
    """Text kept as a JSON string, because PostgreSQL refuses NUL."""

    def get_prep_value(self, value: Any) -> str:
        return json.dumps(scrub(value), ensure_ascii=False)

    def from_db_value(self, value: str, *args: object) -> Any:
        return json.loads(value)


class SessionQuerySet(models.QuerySet["Session"]):
    def owned_by(self, user: Any) -> "SessionQuerySet":
        """The one way that pages, sockets and API calls reach a session."""
        return self.filter(owner=user, complete=True)


class Session(models.Model):
    """A session's settings and lease. What happened in it is in its events."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="sessions")
    title = models.CharField(_("title"), max_length=200, blank=True)
    preset = models.CharField(_("preset"), max_length=64, default=HEADLESS_DEFAULT)
    preset_locked = models.BooleanField(default=False, editable=False)
    example = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    active_at = models.DateTimeField(default=timezone.now)
    # False while an import or a fork is being written, in many short transactions.
    complete = models.BooleanField(default=True)
    last_seq = models.PositiveIntegerField(default=0)

    model = models.CharField(_("model"), max_length=300, blank=True)
    context_window = models.PositiveIntegerField(
        _("window"), null=True, blank=True, validators=WINDOW_RANGE
    )
    instructions = AnyTextField(_("your instructions"), max_length=100_000, blank=True)
    temperature = models.FloatField(
        _("temperature"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(2)],
    )
    reasoning_effort = models.CharField(
        _("reasoning effort"),
        max_length=8,
        blank=True,
        choices={"off": _("Off"), "low": _("Low"), "medium": _("Medium"), "high": _("High")},
    )
    output_limit = models.PositiveIntegerField(
        _("output limit"),
        null=True,
        blank=True,
        validators=[MinValueValidator(16), MaxValueValidator(1_000_000)],
    )
    cache_lifetime = models.CharField(
        _("cache lifetime"),
        max_length=3,
        blank=True,
        choices={"off": _("Off"), "5m": _("5 minutes"), "1h": _("1 hour")},
    )
    workspace = models.CharField(_("workspace"), max_length=1000, blank=True)

    # Taught by the provider's refusals, and forgotten when the model or the window is changed.
    learnt_window = models.PositiveIntegerField(null=True, blank=True, editable=False)
    tools_refused = models.BooleanField(default=False, editable=False)

    lease_holder = models.CharField(max_length=400, blank=True, editable=False)
    lease_until = models.DateTimeField(null=True, blank=True, editable=False)

    objects = SessionQuerySet.as_manager()

    class Meta:
        ordering = ["-active_at"]
        indexes = [
            models.Index(fields=["owner", "-active_at"], name="session_recent"),
            models.Index(
                fields=["lease_until"],
                condition=models.Q(lease_until__isnull=False),
                name="session_leased",
            ),
        ]

    def __str__(self) -> str:
        return self.title or str(_("New session"))

    def get_absolute_url(self) -> str:
        return reverse("session", args=[self.pk])

    @property
    def running(self) -> bool:
        return self.lease_until is not None


class Event(models.Model):
    """One entry of a log. `body` is the event; the other columns are for finding it."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    window = models.PositiveIntegerField()
    kind = models.CharField(max_length=20)
    used = models.PositiveIntegerField(help_text="The meter's reading just before this event.")
    version = models.PositiveSmallIntegerField(default=FORMAT_VERSION)
    body = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "seq"], name="event_position")]
        indexes = [models.Index(fields=["session", "kind", "seq"], name="event_by_kind")]

    def __str__(self) -> str:
        return f"{self.kind} {self.seq}"


class Draft(models.Model):
    """The reply in progress, saved about once a second."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True)
    body = models.TextField()

    def __str__(self) -> str:
        return f"draft in {self.session_id}"


class Note(models.Model):
    """A note as its latest event left it."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="notes", db_index=False)
    name = models.CharField(max_length=100)
    seq = models.PositiveIntegerField()
    tokens = models.PositiveIntegerField()
    content = AnyTextField()

    class Meta:
        ordering = ["-seq"]
        constraints = [models.UniqueConstraint(fields=["session", "name"], name="note_name")]

    def __str__(self) -> str:
        return self.name


class Blob(models.Model):
    """The bytes of one version of a file, and the text in them. A form feed parts pages."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="blobs", db_index=False)
    digest = models.CharField(max_length=64)
    text = AnyTextField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "digest"], name="blob_digest")]

    def __str__(self) -> str:
        return self.digest


class CustomPreset(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="presets")
    slug = models.SlugField(_("id"), max_length=64)
    label = models.CharField(_("label"), max_length=80)
    options = models.TextField()

    class Meta:
        ordering = ["slug"]
        constraints = [models.UniqueConstraint(fields=["owner", "slug"], name="preset_slug")]

    def __str__(self) -> str:
        return self.label


class Preference(models.Model):
    """What a user last chose in the picker."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)
    preset = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.preset


class Provider(models.Model):
    """An address and a key, for the models whose prefix is `name`."""

    name = models.SlugField(_("name"), max_length=40, unique=True)
    kind = models.CharField(_("kind"), max_length=20)
    base_url = models.CharField(_("address"), max_length=500, blank=True)
    api_key = models.CharField(_("API key"), max_length=1000, blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class ModelChoice(models.Model):
    """A model that the owner has put on offer, as `provider:name`."""

    name = models.CharField(_("model"), max_length=300, unique=True)
    context_window = models.PositiveIntegerField(
        _("window"), null=True, blank=True, validators=WINDOW_RANGE
    )
    is_default = models.BooleanField(_("default"), default=False)

    class Meta:
        ordering = ["-is_default", "name"]

    def __str__(self) -> str:
        return self.name


class Folder(models.Model):
    """A folder that the owner has offered as a workspace."""

    path = models.CharField(_("folder"), max_length=1000, unique=True)

    class Meta:
        ordering = ["path"]

    def __str__(self) -> str:
        return self.path


class McpServer(models.Model):
    """One entry of the usual `mcpServers` JSON."""

    name = models.CharField(max_length=64, unique=True)
    config = models.JSONField()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class AllowedTool(models.Model):
    """A tool that runs for this user with no approval."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="allowed_tools")
    name = models.CharField(max_length=200)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["user", "name"], name="allowed_once")]

    def __str__(self) -> str:
        return self.name
