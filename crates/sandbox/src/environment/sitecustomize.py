"""Python runs this as it starts in a private copy of a project.

An editable install names the real project, so a test would never see the copy's edits. Each
interpreter is corrected on its own, wherever its environment is and whatever the project's layout.
"""

import os
import sys

TYPE_CHECKING = False  # Importing `typing` would slow the start of every program.
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec

PROJECT = os.environ.get("REASONIX_REAL_PROJECT", "")
COPY = os.environ.get("REASONIX_PRIVATE_COPY", "")


def is_inside(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder + os.sep))


# These may lie in the project, but hold none of its source.
OTHERS = [
    it
    for it in (COPY, sys.prefix, sys.base_prefix, os.environ.get("TMPDIR", COPY))
    if not is_inside(PROJECT, os.path.realpath(it))
]


def in_copy(path: str) -> str:
    if not (PROJECT and COPY and os.path.isabs(path)):
        return path
    if any(is_inside(path, it) for it in OTHERS):
        return path
    real = os.path.realpath(path)
    return COPY + real[len(PROJECT) :] if is_inside(real, PROJECT) else path


class Corrected:
    """Some installers add a finder that knows where each of the project's modules is.

    This is no plain function, which would gain a `self` where pytest stores it in a class.
    """

    def __init__(self, find_spec: "Callable[..., ModuleSpec | None]") -> None:
        self.find_spec = find_spec

    def __call__(self, *arguments: object, **named: object) -> "ModuleSpec | None":
        spec = self.find_spec(*arguments, **named)
        origin = (spec and spec.origin) or ""
        moved = in_copy(origin)
        if spec is None or moved == origin:
            return spec
        if not os.path.exists(moved):
            # The job has deleted this source, or the copy has left out this build.
            return None if origin.endswith(".py") else spec
        from importlib.util import spec_from_file_location

        return spec_from_file_location(spec.name, moved)


sys.path[:] = [in_copy(it) for it in sys.path if it != os.path.dirname(__file__)]
for finder in sys.meta_path:
    if hasattr(finder, "find_spec") and hasattr(finder, "__dict__"):
        finder.find_spec = Corrected(finder.find_spec)  # type: ignore[method-assign]

# This file stands in front of the environment's own. Python ignores the error if there is none.
del sys.modules[__name__]
__import__(__name__)
