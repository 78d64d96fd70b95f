"""A kind of check: the file that `path` names is executable in the work."""

from typing import Any

from couldfail.plugin import Context, Control, Evaluation, Observation, Outcome


def check(check_id: str, options: dict[str, Any], context: Context) -> Evaluation:
    entry = context.work.entry(options["path"])
    passed = entry is not None and entry[0] == "100755"
    summary = f"{options['path']} is {'' if passed else 'not '}executable"
    return Evaluation(Observation(passed, summary, "Run `chmod +x` on it."), Control(Outcome.DIRECT))
