"""Stored files that have several questions per item."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from votary.arrays import Array
from votary.files.read_options import ReadOptions
from votary.files.storage.file_votes import FileVotes
from votary.files.storage.vocabulary import Vocabulary
from votary.spaces import Record
from votary.spaces.record import naming
from votary.votes import Votes


@dataclass(eq=False)
class RecordFileVotes(FileVotes):
    """A `FileVotes` for each question. They have the same items and voters."""

    _questions: Mapping[str, FileVotes] = field(default_factory=dict)

    @classmethod
    def of(cls, questions: Mapping[str, FileVotes], options: ReadOptions) -> Self:
        first = next(iter(questions.values()))
        files = [file for own in questions.values() for file in own.files]
        space = Record.of({name: own.space for name, own in questions.items()})
        shared = first.items, files, first.voters, Vocabulary(space, [], {}, [])
        left_out = {name for own in questions.values() for name in own.record["left_out"]}
        record = first.record | options.record() | {"left_out": sorted(left_out)}
        return cls(*shared, {}, options, None, record, _questions=questions)

    @property
    def questions(self) -> Mapping[str, FileVotes]:
        return self._questions

    @property
    def notes(self) -> list[str]:
        """A note names its question, unless all of them have it."""
        notes = {name: own.notes for name, own in self._questions.items()}
        shared = set.intersection(*map(set, notes.values()))
        named = (it if it in shared else f"{name}: {it}" for name in notes for it in notes[name])
        return list(dict.fromkeys([*self.read, *named]))

    @cached_property
    def _part_size(self) -> int:
        return max(int(1 / sum(1 / own._part_size for own in self._questions.values())), 1)

    @property
    def _width(self) -> int:
        return sum(own._width for own in self._questions.values())

    def _assemble(self, start: int, stop: int, ids: Array | None, wanted: Array | None) -> Votes:
        parts = {}
        for name, own in self._questions.items():
            with naming(name):
                is_whole = stop - start == len(self)
                parts[name] = own._whole if is_whole else own._assemble(start, stop, ids, wanted)
        return replace(Votes.from_questions(parts), trust=self.trust)
