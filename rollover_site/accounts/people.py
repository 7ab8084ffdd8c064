"""Removing a member."""

from django.contrib.auth.models import User

from sessions_app.agent import actions
from sessions_app.models import Session
from sessions_app.web.setup import import_runs


def remove(member: User) -> None:
    # Shut out first, so that they start nothing while their sessions go.
    member.is_active = False
    member.save(update_fields=["is_active"])
    # One at a time, which stops each turn, closes its viewers and keeps transactions short.
    for session in Session.objects.filter(owner=member):
        actions.delete(session)
    import_runs.dismiss(member)
    member.delete()
