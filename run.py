"""Run the demo or the tests from a fresh clone, in an environment that this script makes.

python3 run.py demo [options of mmq-sc demo]
python3 run.py test [options of pytest]
python3 run.py install EXTRA[,EXTRA]    (prints the environment's Python)
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv-{}.{}".format(*sys.version_info)
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Install the project with some extras, unless that was done since its requirements last changed."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + extras.encode()).hexdigest()
    stamp = ENVIRONMENT / f"installed-{digest[:16]}"
    if stamp.exists():
        return
    print(f"Installing into {ENVIRONMENT.name}; the first time takes a few minutes.", file=sys.stderr)
    if not any(ENVIRONMENT.glob("installed-*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    project = f".[{extras}]" if extras else "."
    if subprocess.call(
        [PYTHON, "-m", "pip", "install", "--quiet", "-e", project], cwd=ROOT, stdout=sys.stderr
    ):
        sys.exit("The installation failed; see pip's message above.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    command, options = arguments[:1], arguments[1:]
    if command == ["demo"]:
        install("")
        return subprocess.call([PYTHON.with_name("mmq-sc"), "demo", *options])
    if command == ["test"]:
        install("test")
        return subprocess.call([PYTHON, "-m", "pytest", *options], cwd=ROOT)
    if command == ["install"]:
        install(",".join(options))
        print(PYTHON)
        return 0
    sys.exit(__doc__)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("mmq_sc needs Python 3.11 or later.")
    sys.exit(main(sys.argv[1:]))
