"""Text that reaches the page in English, from the log or from the rules, which know no language.

It is listed here so that `makemessages` finds it.
"""

import re
from functools import cache

from django.utils.translation import gettext, gettext_noop

# What a turn writes to the log. A turn has no reader, so it writes English.
LOGGED = (
    gettext_noop("Stopped."),
    gettext_noop("The server stopped before this turn was finished."),
    gettext_noop("Forked in the middle of a turn."),
    gettext_noop("Exported in the middle of a turn."),
    gettext_noop("The imported conversation ends in the middle of a turn."),
    gettext_noop("Imported from %(source)s."),
    gettext_noop("Paused after %(count)s steps in one turn."),
    gettext_noop("Paused after %(count)s checkpoints in one turn."),
    gettext_noop("Paused, because the model kept asking for a new window and did no work between."),
    gettext_noop("The reply reached the output limit."),
    gettext_noop("Continue, or raise the limit in the settings."),
    gettext_noop("The model sent an empty reply."),
    gettext_noop("This model takes no tools, so the session goes on without them."),
    gettext_noop("There is no API key for %(name)s."),
    gettext_noop("Enter the key in Settings."),
    gettext_noop("Enter the key in Settings, or set %(variable)s."),
    gettext_noop("Could not reach %(name)s at %(address)s."),
    gettext_noop("The built-in model has stopped."),
    gettext_noop("The reply from %(name)s broke off."),
    gettext_noop("The request is too large for %(model)s."),
    gettext_noop("Give the session a smaller window."),
    gettext_noop("Check the session's model and settings."),
    gettext_noop("The summary failed."),
    gettext_noop("The recap failed."),
    gettext_noop("It said:"),
    gettext_noop("Try again."),
    gettext_noop("Trying again in %(seconds)s s."),
    gettext_noop("Nothing was replaced."),
    gettext_noop("The rollover went ahead without it."),
    gettext_noop("Two smaller tries failed too."),
    gettext_noop("Enter the model's real window in the settings."),
    gettext_noop("The turn failed on a fault in Rollover; see the server's log."),
    gettext_noop(
        "The provider refused the request's size; its window is taken to be %(size)s tokens."
    ),
    gettext_noop("The server silently cut the request; its window is taken to be %(size)s tokens."),
    gettext_noop(
        "The window of %(model)s is not known, so the meter cannot count down. Enter it in "
        "the session's settings; until then it is learnt from the provider's first refusal."
    ),
    gettext_noop(
        "A fresh window would still take %(total)s tokens, which frees too little: %(prefix)s for "
        "the system prompt and tools, and %(work)s for the work in progress."
    ),
    gettext_noop("Choose a larger window or model, or shorten one of those."),
)
PRESETS = (
    gettext_noop("Standard"),
    gettext_noop("Pauses to summarise when the window is full."),
    gettext_noop("Standard + rollover"),
    gettext_noop("Moves to a fresh window at once, with notes and searchable history."),
    gettext_noop("Clean handoff"),
    gettext_noop("The model starts each phase afresh from its own handoff, with no tail."),
    gettext_noop("Rollover + recap"),
    gettext_noop("Adds a recap to each rollover: for stories, or models with no notes."),
    gettext_noop("Minimal"),
    gettext_noop("Plain chat with no tools. Summarises when full."),
)
OPTIONS = (
    gettext_noop("Opens every request."),
    gettext_noop("text of up to 100,000 characters"),
    gettext_noop(
        "The groups of tools on offer. The context group brings guidance and notices with it."
    ),
    gettext_noop("a list out of context, plan, files and mcp"),
    gettext_noop("What a full window, an overflow and /compact lead to."),
    gettext_noop("rollover or summary"),
    gettext_noop(
        "With handoff-summarize, a rollover that has no handoff first spends one model call on a "
        "note named recap."
    ),
    gettext_noop("checkpoint or handoff-summarize"),
    gettext_noop(
        "What counts towards the limit: the whole request, or its growth since the window opened."
    ),
    gettext_noop("total or body_after_prefix"),
    gettext_noop("The share of the window that a request may ever fill."),
    gettext_noop("0.5 to 1"),
    gettext_noop("The share of the window at which a checkpoint is due."),
    gettext_noop("0.1 to 0.9"),
    gettext_noop("A lower limit, in tokens."),
    gettext_noop("1 to 100,000,000, or none"),
    gettext_noop("Tokens of grace past the limit, after a last-chance notice."),
    gettext_noop("0 to 1,000,000"),
    gettext_noop("How full the window is when the model is told what is left."),
    gettext_noop("a list of up to 10 numbers above 0 and below 0.9"),
    gettext_noop("How full the window is when the model is told to save notes and roll over."),
    gettext_noop("above 0 and below 0.9"),
    gettext_noop("The share of the window that the verbatim tail may take."),
    gettext_noop("0 to 0.4"),
    gettext_noop("The tail's size in tokens, in place of its share."),
    gettext_noop("0 to 10,000,000, or none"),
    gettext_noop("The longest handoff. A small window allows less."),
    gettext_noop("1 to 200,000"),
    gettext_noop("Offer the notes tool."),
    gettext_noop("true or false"),
    gettext_noop("Offer the history tool."),
    gettext_noop(
        # xgettext: no-python-format
        "Room for quotations from earlier windows that match each new message, up to 8% of the "
        "window. 0 turns recall off."
    ),
    gettext_noop("0 to 100,000"),
)


def translated(logged: str) -> str:
    """`logged` with the sentences that are known in the reader's language."""
    for phrase in LOGGED:
        if found := _pattern(phrase).search(logged):
            logged = logged.replace(found[0], gettext(phrase) % found.groupdict())
    return logged


@cache
def _pattern(phrase: str) -> re.Pattern[str]:
    named = re.sub(r"%\\\((\w+)\\\)s", r"(?P<\1>.{1,300}?)", re.escape(phrase))
    return re.compile(named + r"(?!\S)")
