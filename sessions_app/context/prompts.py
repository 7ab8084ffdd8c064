"""The words that the app says to a model. Logs store them as sent, so they can change freely."""

from collections.abc import Iterable

from .events import Plan, Reason
from .options import Options
from .parts import FileRef

APP = "[Notice from the app]"


def guidance(options: Options) -> str:
    lines = [
        "This session can outlast your context window. When the window fills, the work goes on in "
        "a fresh one that starts from a checkpoint and the latest messages.",
    ]
    if options.notes_enabled:
        lines.append(
            "Notes cross into every new window. As you learn facts, constraints and decisions "
            "that will matter later, save them with `notes`."
        )
    lines.append(
        "Between phases of work, or when reminded, call `new_context` with a handoff: what is "
        "done and what comes next."
    )
    if options.history_enabled:
        lines.append(
            "If you need an earlier detail that you cannot see, search `history`. Never guess it."
        )
    lines.append(f"Messages that start with {APP} are not from the user. Do not answer them.")
    return "\n".join(lines)


def user_instructions(text: str) -> str:
    return f"The user's standing instructions:\n{text}"


def next_step(answering: bool) -> str:
    """Ends a notice, because a small model acts on whatever it read last."""
    return "Answer the user's latest message." if answering else "Carry on with the request."


def window_opened(number: int, size: int | None, reason: Reason | None, then: str) -> str:
    sized = f" of {size:,} tokens" if size else ""
    asked = "Your new_context call is done. " if reason == "model" else ""
    going_on = f" The work goes on. {then}" if reason else ""
    return f"{APP} {asked}This is window {number}{sized}.{going_on}"


def _saving(options: Options) -> str:
    return "save what matters with `notes`, then " if options.notes_enabled else ""


def level_reached(level: float, left: int, then: str) -> str:
    return f"{APP} This window is {level:.0%} full; {left:,} tokens are left in it. {then}"


def reminder(level: float, left: int, options: Options, then: str) -> str:
    advice = f"At the next natural break, {_saving(options)}call `new_context` with a handoff."
    return level_reached(level, left, f"{advice} {then}")


def last_chance(left: int, options: Options) -> str:
    return (
        f"{APP} Last chance: a fresh window opens in {left:,} tokens. Now {_saving(options)}call "
        "`new_context` with a handoff, and carry on there."
    )


CONTINUE = f"{APP} Your last reply was cut short. Continue exactly where it ends."
CARRY_ON = f"{APP} {next_step(answering=False)}"
INTERRUPTED = "Interrupted before a result came back. It may or may not have taken effect."


def gap(length: int, head: int, tail: int, seq: int | None) -> str:
    how = f" To read on: history read seq={seq} offset={head}" if seq is not None else ""
    return f"\n[… {length - head - tail:,} of {length:,} characters left out here.{how} …]\n"


def attached(files: Iterable[FileRef]) -> str:
    return f"[Attached: {', '.join(map(describe_file, files))}]"


def describe_file(file: FileRef) -> str:
    pages = f"{file.pages} pages, " if file.pages > 1 else ""
    return f"{file.name} ({'image' if file.is_image else f'{pages}{file.tokens:,} tokens'})"


def describe_plan(plan: Plan) -> str:
    goal = [f"Goal: {plan.goal}"] if plan.goal else []
    return "\n".join([*goal, *(f"- [{todo.status}] {todo.content}" for todo in plan.todos)])


def quoted_call(name: str, arguments: str) -> str:
    return f"{APP} You called {name} with {arguments}, and it returned:\n"


def quoted_calls(count: int, first_seq: int, last_seq: int) -> str:
    return f"{APP} You made {count} tool calls (seq {first_seq} to {last_seq}). They returned:\n"


def summary_request(max_words: int) -> str:
    return (
        "Stop here and write a summary of the conversation so far, which will replace it. If it "
        "starts with an earlier summary, fold that in. Use these headings: Goal, Constraints, "
        "Decisions, Done, Open, Key facts. Keep names, numbers, dates, paths and identifiers "
        f"exact. Use at most {max_words} words. Call no tools, and write only the summary."
    )


def recap_request(max_words: int) -> str:
    return (
        "Stop here and write a recap from which you could carry on without seeing this "
        "conversation. If there is an earlier recap, fold it in. Say what the user wants, who and "
        "what is involved, what has happened and where things stand. Keep names, numbers and "
        f"dates exact. Use at most {max_words} words. Call no tools, and write only the recap."
    )


def in_parts(so_far: str, part: str, request: str) -> str:
    earlier = f"<earlier_summary>\n{so_far}\n</earlier_summary>\n\n" if so_far else ""
    return f"{earlier}<conversation>\n{part}\n</conversation>\n\n{request}"


def document(name: str, text: str) -> str:
    return f'<file name="{name}">\n{text}\n</file>'
