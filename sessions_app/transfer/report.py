"""What an import did, in words."""

from collections import Counter
from dataclasses import dataclass, field

from sessions_app.models import Session

from .conversation import Tally


@dataclass
class Outcome:
    left_out: Tally = field(default_factory=Counter)
    mended: Tally = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)

    def include(self, other: "Outcome") -> None:
        self.left_out += other.left_out
        self.mended += other.mended
        self.remarks += [remark for remark in other.remarks if remark not in self.remarks]

    @property
    def lines(self) -> list[str]:
        counts = {"Left out": +self.left_out, "Mended": +self.mended}
        return self.remarks + [
            f"{heading}: {', '.join(f'{kind} ({n:,})' for kind, n in tally.most_common())}."
            for heading, tally in counts.items()
            if tally
        ]


@dataclass
class ImportReport(Outcome):
    """The whole file's outcome, with its sessions in the file's order."""

    sessions: list[Session] = field(default_factory=list)
