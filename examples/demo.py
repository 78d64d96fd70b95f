"""Judges three changes that an agent calls done. The tests are green after each, and only the last is right."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).parent
ATTEMPTS = (
    ("bill/wrong-rewrite", 'An agent simplifies a function and says "no change in behaviour".', "refactor", 1),
    ("shop/false-done", 'An agent loosens a failing test and says "done, all tests pass".', "fix", 1),
    ("shop/real-fix", "An agent fixes the code instead.", "fix", 0),
)


def verify(attempt: Path, intent: str) -> int:
    """Commits the `base` beside the attempt in a throwaway repository, and judges the attempt on top of it."""
    with tempfile.TemporaryDirectory(prefix="couldfail-demo-") as scratch:
        project = Path(scratch, attempt.parent.name)
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"COULDFAIL_HOME": f"{scratch}/state", "GIT_CONFIG_GLOBAL": os.devnull}
        git = ["git", "-c", "user.name=Demo", "-c", "user.email=demo@example.invalid"]
        shutil.copytree(attempt.with_name("base"), project)
        for step in ("init -q -b main", "add -A", "commit -q -m base"):
            subprocess.run([*git, *step.split()], cwd=project, env=env, check=True)
        shutil.copytree(attempt, project, dirs_exist_ok=True, copy_function=shutil.copyfile)
        command = ["couldfail", "verify", "--intent", intent]
        print("$", *command, flush=True)
        return subprocess.run([sys.executable, "-m", *command], cwd=project, env=env).returncode


def main() -> int:
    for attempt, story, intent, expected in ATTEMPTS:
        print(f"\n=== {story}")
        if (code := verify(EXAMPLES / attempt, intent)) != expected:
            print(f"The demo expected exit code {expected}, and got {code}.", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
