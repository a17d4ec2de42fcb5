"""Every feature through the library, the command and the app, small and large, beside a peer.

python -m benchmarks [library] [command] [app]
"""

import sys

from benchmarks import app, command, library

PARTS = {"library": library.main, "command": command.main, "app": lambda: app.main([])}

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no part {unknown.pop()!r}.\n{__doc__}")
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
