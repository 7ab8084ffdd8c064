"""One runner holds a session at a time, by a lease that a dead process cannot keep."""

import os
import socket
from collections.abc import Collection
from datetime import datetime, timedelta
from functools import cache
from uuid import UUID, uuid4

import psutil
from django.utils import timezone

from sessions_app.models import Session, SessionQuerySet

TERM = timedelta(seconds=20)


def _identity(pid: int) -> str:
    """Tells a process from an earlier one with the same id, as in a restarted container."""
    process = psutil.Process(pid)
    if process.status() == psutil.STATUS_ZOMBIE:
        raise psutil.NoSuchProcess(pid)
    # Counted from boot, because setting the clock moves both.
    return str(round((process.create_time() - psutil.boot_time()) * 100))


@cache
def _machine() -> str:
    """Processes with the same value here can see one another."""
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return f"{socket.gethostname()}:{namespace}"


@cache
def _this_process() -> str:
    return f"{_machine()}/{os.getpid()}/{_identity(os.getpid())}"


def claim(session: Session) -> str:
    """Take the lease of a session whose row the caller holds."""
    session.lease_holder = f"{_this_process()}/{uuid4().hex}"
    session.lease_until = timezone.now() + TERM
    return session.lease_holder


def release(session: Session) -> None:
    session.lease_holder, session.lease_until = "", None


def _leased(session_ids: Collection[UUID], holders: Collection[str]) -> SessionQuerySet:
    return Session.objects.filter(pk__in=session_ids, lease_holder__in=holders).order_by()


def standing(leases: dict[str, UUID]) -> set[str]:
    """Those of `leases` that nobody has taken away."""
    return set(_leased(leases.values(), leases).values_list("lease_holder", flat=True))


def renew(leases: dict[str, UUID]) -> None:
    _leased(leases.values(), leases).update(lease_until=timezone.now() + TERM)


def is_abandoned(holder: str, until: datetime | None) -> bool:
    if until is None:
        return False
    if until < timezone.now():
        return True
    machine, pid, identity, _ = holder.rsplit("/", 3)
    try:
        return machine == _machine() and _identity(int(pid)) != identity
    except psutil.NoSuchProcess:
        return True


def abandoned_sessions() -> list[UUID]:
    leased = Session.objects.filter(lease_until__isnull=False).order_by()
    rows = leased.values_list("pk", "lease_holder", "lease_until")
    return [pk for pk, holder, until in rows if is_abandoned(holder, until)]
