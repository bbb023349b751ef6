"""Python runs this as it starts in a private copy of a project.

An editable install names the real project, so a test would never see the copy's edits. Each
interpreter is corrected on its own, wherever its environment is and whatever the project's layout.
"""

import os
import sys


def in_copy(path: str) -> str:
    project = os.environ.get("REASONIX_REAL_PROJECT")
    copy = os.environ.get("REASONIX_PRIVATE_COPY")
    if not project or not copy or not os.path.isabs(path):
        return path
    real = os.path.realpath(path)
    folded = os.path.normcase(real + os.sep)
    if not folded.startswith(os.path.normcase(project + os.sep)):
        return path
    moved = copy + real[len(project) :]
    # A copy leaves out large builds. A module's path comes without its `.py`.
    return moved if os.path.exists(moved) or not os.path.exists(real) else path


sys.path[:] = [in_copy(path) for path in sys.path if path != os.path.dirname(__file__)]

# For some layouts, setuptools installs a module that knows where each package is.
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):
        packages = getattr(module, "MAPPING", {})
        packages.update({package: in_copy(path) for package, path in packages.items()})
        for paths in getattr(module, "NAMESPACES", {}).values():
            paths[:] = map(in_copy, paths)

# This file stands in front of the environment's own. Python ignores the error if there is none.
del sys.modules[__name__]
__import__(__name__)
