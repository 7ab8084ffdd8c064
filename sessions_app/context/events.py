"""Everything that can happen in a session. A session's log is a list of these."""

from datetime import UTC, datetime
from typing import Any, Literal

from .options import Options
from .parts import FileRef, Part, Reasoning, Text, ToolCall, ToolSpec, Usage, Value

UNDATED = datetime.fromtimestamp(0, UTC)

SHORT_MESSAGE_TOKENS = 40

Reason = Literal["model", "pressure", "overflow", "manual"]
Author = Literal["model", "user"]


class BaseEvent(Value, frozen=True, kw_only=True, tag_field="kind"):
    # The log fills these in when the event is appended.
    seq: int = 0
    window: int = 0
    at: datetime = UNDATED
    tokens: int = 0  # the estimate of what it adds to a request

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class Setup(BaseEvent, frozen=True, kw_only=True, tag="setup"):
    """The fixed prefix and the settings of every request up to the next setup."""

    model: str
    context_window: int | None  # what the session works within; None while unknown
    model_window: int | None  # what the model can take, which may be more
    window_learnt: bool = False  # from the provider's refusal, so the user can overrule it
    preset: str
    options: Options
    system_prompt: str
    tools: tuple[ToolSpec, ...] = ()
    temperature: float | None = None
    reasoning_effort: str = ""
    output_limit: int | None = None
    cache_lifetime: str = ""

    @property
    def guided(self) -> bool:
        """Whether the model is told about windows, with tools and notices."""
        return self.offers("new_context")

    def offers(self, tool: str) -> bool:
        return any(spec.name == tool for spec in self.tools)


class Excerptable(BaseEvent, frozen=True, kw_only=True):
    """A message that is stored whole, though the model may be shown something else."""

    text: str
    shown: str | None = None
    length: int | None = None  # of the original, in a carried copy that holds only an excerpt

    @property
    def visible(self) -> str:
        return self.text if self.shown is None else self.shown


class User(Excerptable, frozen=True, kw_only=True, tag="user"):
    files: tuple[FileRef, ...] = ()
    name: str = ""  # the speaker, in an imported conversation
    queued: bool = False  # joins the surface only with its Delivery
    steer: bool = False

    @property
    def is_short(self) -> bool:
        """Like "yes" or "go on", which mean nothing without what came before."""
        return self.tokens <= SHORT_MESSAGE_TOKENS

    @property
    def images(self) -> tuple[FileRef, ...]:
        return tuple(file for file in self.files if file.is_image)


class Assistant(BaseEvent, frozen=True, kw_only=True, tag="assistant"):
    parts: tuple[Part, ...]
    # "limit" and "window" say what cut the reply short; "partial" is a stop, crash or lost stream.
    finish: Literal["done", "limit", "window", "partial"] = "done"
    model: str = ""
    name: str = ""
    usage: Usage | None = None
    request_digest: str = ""  # empty for an imported reply
    opaque: dict[str, Any] = {}
    length: int | None = None  # of the original, in a carried copy that holds only an excerpt

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def reasoning(self) -> str:
        return "\n\n".join(p.text for p in self.parts if isinstance(p, Reasoning) and p.text)

    @property
    def reasoned(self) -> bool:
        """Whether it holds reasoning that goes back to the provider. Gemini's is a signature."""
        return any(
            isinstance(part, Reasoning) or "thought_signature" in str(part.opaque)
            for part in self.parts
        )

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]


class ToolResult(Excerptable, frozen=True, kw_only=True, tag="tool_result"):
    call_id: str
    name: str
    failed: bool = False
    diff: str = ""  # for the page only


class Quote(Excerptable, frozen=True, kw_only=True, tag="quote"):
    """A tool call and its result, carried in a tail as plain text."""

    intro: str

    @property
    def visible(self) -> str:
        return self.intro + super().visible


class Notice(BaseEvent, frozen=True, kw_only=True, tag="notice"):
    """A user-role message from the app."""

    topic: Literal["open", "level", "reminder", "last_chance", "recall", "change", "continue"]
    text: str
    level: float = 0
    sources: tuple[int, ...] = ()  # the seqs that a recall quotes


class Delivery(BaseEvent, frozen=True, kw_only=True, tag="delivery"):
    message_seq: int


class Withdrawal(BaseEvent, frozen=True, kw_only=True, tag="withdrawal"):
    """Takes a message out of the queue unsent."""

    message_seq: int


class Rewind(BaseEvent, frozen=True, kw_only=True, tag="rewind"):
    """Takes back the conversation from `first_seq` up to here."""

    first_seq: int
    seqs: tuple[int, ...]  # the events taken back; settings and the user's own edits stay


class NoteWrite(BaseEvent, frozen=True, kw_only=True, tag="note"):
    name: str
    content: str | None  # the whole note afterwards; None deletes it
    replaces: int | None = None  # the seq of the version that the writer saw
    by: Author | Literal["app"] = "model"


class Todo(Value, frozen=True, kw_only=True):
    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


class Plan(BaseEvent, frozen=True, kw_only=True, tag="plan"):
    goal: str = ""
    todos: tuple[Todo, ...] = ()
    by: Author = "model"


class Pin(BaseEvent, frozen=True, kw_only=True, tag="pin"):
    text: str
    message_seq: int | None = None


class Unpin(BaseEvent, frozen=True, kw_only=True, tag="unpin"):
    pin_seq: int


class FileWrite(BaseEvent, frozen=True, kw_only=True, tag="file"):
    file: FileRef
    by: Author = "user"


class ApprovalRequest(BaseEvent, frozen=True, kw_only=True, tag="approval_request"):
    call: ToolCall


class Approval(BaseEvent, frozen=True, kw_only=True, tag="approval"):
    call_id: str
    allowed: bool


class ResetRequest(BaseEvent, frozen=True, kw_only=True, tag="reset_request"):
    """Asks for a checkpoint at the next balanced boundary."""

    reason: Reason
    handoff: str = ""


class SideCall(BaseEvent, frozen=True, kw_only=True, tag="side_call"):
    """A model call for a summary or a recap: the surface's first messages, then `prompt`."""

    shared_messages: int
    prompt: str
    text: str
    usage: Usage | None
    request_digest: str


class Pause(BaseEvent, frozen=True, kw_only=True, tag="pause"):
    """The turn halted unfinished, and can be continued."""

    reason: Literal["stopped", "interrupted", "limit"]
    text: str


class Resume(BaseEvent, frozen=True, kw_only=True, tag="resume"):
    pass


class Error(BaseEvent, frozen=True, kw_only=True, tag="error"):
    """The turn failed. `source` lets the page offer the right next step."""

    text: str
    source: Literal["provider", "summary", "window", "app"] = "provider"


class Info(BaseEvent, frozen=True, kw_only=True, tag="info"):
    """A line for the user that the model never sees, such as a retry or a window learnt."""

    topic: Literal["retry", "window_unknown", "learnt", "recap", "tools", "import", "fork"]
    text: str


Message = User | Assistant | ToolResult | Quote | Notice


class WindowSpan(Value, frozen=True, kw_only=True):
    number: int
    first_seq: int
    last_seq: int
    opened_at: datetime


class Standing(Value, frozen=True, kw_only=True):
    """What outlives a window. A checkpoint holds a copy, so no fold reads further back."""

    setup: Setup | None = None
    plan: Plan | None = None
    pins: tuple[Pin, ...] = ()
    files: tuple[FileWrite, ...] = ()
    queue: tuple[User, ...] = ()
    queue_held: bool = False  # after a halt, until the user sends or continues
    request: tuple[User, ...] = ()  # the unfinished request, with its steering
    lead: Assistant | None = None  # the reply that the request follows
    # "running" owes the model a request. The last three were cut short, and can be continued:
    # by a fault, by the user, or by a request that does not fit.
    turn: Literal["done", "running", "halted", "stopped", "unfit"] = "done"
    turn_steps: int = 0
    turn_checkpoints: int = 0
    idle_resets: int = 0  # calls of new_context since the last real work
    overflows: int = 0  # since the last reply
    handoff: str = ""
    summary: str = ""
    windows: tuple[WindowSpan, ...] = ()  # the latest few
    scale: float = 1.0  # the model's tokens per estimated token
    spent: Usage = Usage()


class Checkpoint(BaseEvent, frozen=True, kw_only=True, tag="checkpoint"):
    """Opens a window; its own `window` is the new number."""

    text: str
    method: Literal["rollover", "summary"]
    reason: Reason
    first_seq: int  # the range that it shadows
    last_seq: int
    tail: tuple[Message, ...]
    images: tuple[FileRef, ...] = ()  # those of a request that `text` carries
    tokens_before: int
    tokens_after: int
    millis: float = 0
    bare: bool = False  # no note, handoff or summary crossed
    standing: Standing


Event = (
    Setup
    | User
    | Assistant
    | ToolResult
    | Notice
    | Delivery
    | Withdrawal
    | Rewind
    | NoteWrite
    | Plan
    | Pin
    | Unpin
    | FileWrite
    | ApprovalRequest
    | Approval
    | ResetRequest
    | SideCall
    | Pause
    | Resume
    | Error
    | Info
    | Checkpoint
)
