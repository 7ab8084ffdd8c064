"""The bytes and text behind a session's files."""

from collections.abc import Collection
from dataclasses import dataclass

from sessions_app.context.parts import FileRef
from sessions_app.models import Blob, Session


@dataclass(frozen=True)
class Upload:
    """A file that has been read and checked, and is ready to store."""

    ref: FileRef
    data: bytes
    text: str  # a form feed parts its pages


def keep(session: Session, upload: Upload) -> None:
    blob = Blob(session=session, digest=upload.ref.digest, text=upload.text, data=upload.data)
    Blob.objects.bulk_create([blob], ignore_conflicts=True)


def texts(session: Session, digests: Collection[str]) -> dict[str, str]:
    if not digests:
        return {}
    return dict(session.blobs.filter(digest__in=digests).values_list("digest", "text"))


def contents(session: Session, digests: Collection[str]) -> dict[str, bytes]:
    rows = session.blobs.filter(digest__in=digests).values_list("digest", "data")
    return {digest: bytes(data) for digest, data in rows}


def upload_of(session: Session, ref: FileRef) -> Upload:
    blob = session.blobs.get(digest=ref.digest)
    return Upload(ref, bytes(blob.data), blob.text)
