"""The spaces, by the names that `kind=` knows them by."""

from typing import Literal, TypeAlias

from votary.errors import check_choice
from votary.names import Names
from votary.spaces.base import Normalizer, Space
from votary.spaces.classes import Classes
from votary.spaces.grades import Grades
from votary.spaces.numbers import Numbers
from votary.spaces.open import Open
from votary.spaces.tags import Tags

Kind: TypeAlias = Literal["classes", "grades", "open", "numbers", "tags"]

SPACES: dict[str, type[Space]] = {
    space.kind: space for space in (Classes, Grades, Open, Numbers, Tags)
}


def space_for(
    kind: str, classes: Names | None = None, normalize: Normalizer | None = None
) -> Space:
    """The space that a user's options describe, before any vote is read."""
    check_choice("kind", kind, SPACES)
    space = SPACES[kind]()
    space = space if classes is None else space.with_classes(classes)
    return space if normalize is None else space.with_normalizer(normalize)


def space_like(
    fitted: Space, kind: str, classes: Names | None, normalize: Normalizer | None
) -> Space:
    """As `space_for`, but open answers are compared as a `fitted` rule's were, unless stated."""
    if normalize is None and isinstance(fitted, Open) and kind == fitted.kind:
        normalize = fitted.normalize
    return space_for(kind, classes, normalize)
