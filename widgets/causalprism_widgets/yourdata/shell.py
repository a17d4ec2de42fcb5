"""How the user's own shell reaches this installation, which may be on no PATH of theirs."""

import shlex
import shutil
import sys
import sysconfig

from causalprism.analysis.script import Script
from causalprism_widgets import links


def command(script: Script) -> str:
    # What is downloaded from Binder is run on another machine.
    own = not links.binder_launch() and shutil.which(
        "causalprism", path=sysconfig.get_path("scripts")
    )
    return shlex.quote(own or "causalprism") + script.command().removeprefix("causalprism")


def interpreter() -> str:
    return "python" if links.binder_launch() else shlex.quote(sys.executable)
