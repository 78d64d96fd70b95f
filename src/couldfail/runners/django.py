"""Django's `manage.py test`."""

from couldfail.core.cases import Results
from couldfail.core.readings import Absent, Reading
from couldfail.runners import python_env
from couldfail.runners.plan import RunFolder
from couldfail.runners.python_env import python_command
from couldfail.runners.python_tests import written_for_pytest
from couldfail.runners.runner import Project
from couldfail.runners.script_variables import script_variables

NAME = "django"
FAMILY = "python"
CAPABILITIES = python_env.CAPABILITIES
open_session = python_env.open_session


def detect(project: Project) -> str | None:
    if "django" not in project.text("manage.py").lower() or written_for_pytest(project):
        return None
    return f"{script_variables(project, 'manage.py test')}{python_command(project)} manage.py test --noinput"


def read(folder: RunFolder) -> Reading[Results]:
    """Django runs its tests through unittest, whose probe reports them."""
    return Absent()
