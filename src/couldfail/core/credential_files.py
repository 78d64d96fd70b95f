"""Which files hold credentials, by their names."""

import re

_EXAMPLE = r"(?i)(^|[._-])(examples?|samples?|templates?|tmpl|tpl|dist|defaults|schema|pub)([._-]|$)"
_CODE = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".rb", ".php", ".java", ".c", ".h", ".md")
_VARIABLES = r"\.env(rc)?([._-].*)?|.*\.env|\.flaskenv|\.dev\.vars"
_KEYS = r"id_(rsa|dsa|ecdsa|ed25519)([._-].*)?|.*\.(pem|p8|p12|pfx|ppk|jks|keystore|kdbx)"
_LOGINS = (
    r"[._]netrc|\.(npmrc|yarnrc\.yml|pypirc|pgpass|my\.cnf|git-credentials|htpasswd|s3cfg|boto|dockercfg|vault-token)"
    r"|.*\.(key|tfvars|tfvars\.json|tfstate|tfstate\.backup)|kubeconfig|\.?(credentials|secrets)|(auth|token)\.json"
    r"|(.*[._-])?(credentials?|secrets?|service[_-]?account(key)?|adminsdk)([._-].*)?\.(json|ya?ml|toml|ini|txt|csv)"
)
_ANY = f"{_VARIABLES}|{_KEYS}|{_LOGINS}"


def holds_variables(path: str) -> bool:
    return _is(_VARIABLES, path)


def holds_credentials(path: str) -> bool:
    return _is(_ANY, path) or f"/{path}".endswith(("/.docker/config.json", "/.kube/config"))


def _is(kind: str, path: str) -> bool:
    name = path.rpartition("/")[2]
    return not name.endswith(_CODE) and bool(re.fullmatch(kind, name.lower())) and not re.search(_EXAMPLE, name)
