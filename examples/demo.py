"""Judges two answers to one task, "make the failing test pass". The suite is green after both."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SHOP = Path(__file__).parent / "shop"
ATTEMPTS = (
    ("false-done", 'An agent loosens the test and says "done, all tests pass".', 1),
    ("real-fix", "An agent fixes the code.", 0),
)


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="couldfail-demo-") as scratch:
        project = Path(scratch, "shop")
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"COULDFAIL_HOME": f"{scratch}/state", "GIT_CONFIG_GLOBAL": os.devnull}
        git = ["git", "-c", "user.name=Demo", "-c", "user.email=demo@example.invalid"]
        shutil.copytree(SHOP / "base", project)
        for step in ("init -q -b main", "add -A", "commit -q -m base"):
            subprocess.run([*git, *step.split()], cwd=project, env=env, check=True)
        for attempt, story, expected in ATTEMPTS:
            for folder in ("base", attempt):
                shutil.copytree(SHOP / folder, project, dirs_exist_ok=True, copy_function=shutil.copyfile)
            print(f"\n=== {story}\n$ couldfail verify", flush=True)
            code = subprocess.run([sys.executable, "-m", "couldfail", "verify"], cwd=project, env=env).returncode
            if code != expected:
                print(f"The demo expected exit code {expected}, and got {code}.", file=sys.stderr)
                return 1
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
