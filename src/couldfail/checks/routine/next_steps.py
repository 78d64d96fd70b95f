"""What to do about a change that no test saw, by the kind of its file."""

import re

from couldfail.core.roles import family_of

_STEPS = {
    r"(^|/)(migrations?|migrate|alembic/versions)/": (
        "Apply the migration to a copy of real data, and check the result."
    ),
    r"(^|/)(docker|container)file[^/]*$|\.dockerfile$|(^|/)\.dockerignore$": "Build the image and start it.",
    r"(^|/)(docker-)?compose[^/]*\.ya?ml$": "Start these services, and check that they come up.",
    r"\.(tf|tfvars|hcl|bicep|service|nix)$|(^|/)(procfile|fly\.toml|vercel\.json|netlify\.toml|(nginx|uwsgi)[^/]*)$"
    r"|(^|/)(k8s|kubernetes|helm|deploy(ment)?s?|ansible|terraform)/": ("Try it in a dry run or a staging deployment."),
    r"(^|/)((gnu)?makefile|\.?justfile|taskfile\.ya?ml|rakefile|noxfile\.py)$|\.mk$": "Run the targets that changed.",
    r"(^|/)\.(github|circleci|gitlab|buildkite)[/-]|(^|/)jenkinsfile$": (
        "Read the change, and watch its next run in CI."
    ),
    r"\.(sh|bash|zsh|fish|ps1|bat|cmd)$|(^|/)(bin|scripts?)/[^/.]+$": "Run the script, and check what it does.",
    r"\.sql$": "Add a test that runs this SQL, or run it on a copy of the database.",
    r"\.(po|pot|mo|xlf|xliff|ftl|arb)$|(^|/)(locales?|i18n|l10n|translations?)/.*\.(json|ya?ml)$": (
        "View the changed messages in that language."
    ),
    r"\.(vue|svelte|astro)$|(^|/)(static|public|assets|frontend|www)/.*\.[cm]?[jt]sx?$": (
        "Try the page that uses it in a browser, or cover it with a front-end test."
    ),
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|manifest\.in|package\.json|cargo\.toml|go\.mod|pom\.xml|cmakelists\.txt)$"
    r"|\.gradle(\.kts)?$|(^|/)(tsconfig[^/]*\.json|(vite|webpack|rollup|babel|next|tsup)\.config\.\w+)$": (
        "Build the package, install it afresh, and try what changed."
    ),
    r"(^|/)(requirements|constraints)[^/]*\.(txt|in)$|[.-]lock(\.\w+)?$": "Install from it, and run the tests again.",
    r"(^|/)[^/]*prompts?[^/]*/.*\.(md|txt|j2|jinja2?)$|prompt[^/]*\.(md|txt)$": (
        "Try the prompt on real inputs, and read the answers."
    ),
    r"\.(html?|j2|jinja2?|hbs|ejs|erb|njk|mustache|liquid|twig|tmpl|tpl|pug|mako)$|(^|/)templates?/.*\.(txt|md|xml"
    r"|json)$": ("Add a test that renders this template and checks the changed part, or view the result."),
    r"\.(css|s[ac]ss|less|png|jpe?g|gif|svg|webp|ico)$": "Look at it where it is shown.",
    r"\.(ini|cfg|conf|toml|ya?ml|properties|env)$|(^|/)\.env[^/]*$|(settings|config)[^/]*\.json$": (
        "Start the program with these settings and check their effect, or add a test that loads them."
    ),
}


def next_step(path: str) -> str:
    if step := next((step for pattern, step in _STEPS.items() if re.search(pattern, path.lower())), None):
        return step
    if family_of(path):
        return "Add a test that runs this code and fails without the change."
    return "Check the new content by hand, or add a test that reads this file."
