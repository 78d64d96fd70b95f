import pytest

from couldfail.syntax.languages.language import Host
from couldfail.syntax.source import parse
from couldfail.syntax.untestable import why_untestable

LINUX = Host("linux", "amd64", (3, 11, 4), "cpython")
GO = "package a\nfunc f() {\n"
MAIN = 'if __name__ == "__main__":\n'

# Each is asked about the line that holds `HERE`.
NAMED = {
    "a stub of a protocol": [("a.py", 'class A(Protocol[T]):\n  def f(self):\n    """Doc."""\n    ...  # HERE')],
    "a stub of an overload": [("a.py", "@t.overload\ndef HERE(a: int) -> int: ...")],
    "a stub of an abstract method": [
        ("a.py", "class A:\n  @abc.abstractmethod\n  def f(self):\n    raise NotImplementedError('HERE')"),
        ("A.java", "interface A {\n  int HERE();\n}"),
    ],
    "a signature without a body": [
        ("a.ts", "abstract class A {\n  abstract HERE(): void;\n}"),
        ("a.rs", "trait A {\n  fn HERE(&self);\n}"),
    ],
    "a representation for debugging": [
        ("a.py", "class A:\n  def __repr__(self):\n    return f'<{self.HERE}>'"),
        ("a.rs", 'impl fmt::Debug for A {\n fn fmt(&self, f: &mut F) -> R {\n  write!(f, "HERE")\n }\n}'),
        ("a.go", 'package a\nfunc (a A) GoString() string {\n return "HERE"\n}'),
        ("a.js", "class A {\n [util.inspect.custom]() {\n  return 'HERE'\n }\n}"),
    ],
    "a guard that only starts the program": [
        ("a.py", MAIN + "  import sys\n  sys.exit(HERE(sys.argv[1:]))"),
        ("a.py", MAIN + "  try:\n    HERE()\n  except KeyboardInterrupt:\n    pass"),
        ("a.js", "if (require.main === module) {\n  main().catch((e) => {\n    console.error(e, HERE);\n  });\n}"),
        ("a.mjs", "if (process.argv[1] === fileURLToPath(import.meta.url)) {\n  HERE()\n}"),
    ],
    "a branch for type checkers": [
        ("a.py", "from typing import Any, TYPE_CHECKING\nif TYPE_CHECKING:\n  import HERE"),
        ("a.py", "import typing as t\nif not t.TYPE_CHECKING:\n  a = 1\nelse:\n  HERE = 2"),
        ("a.py", "TYPE_CHECKING = False\nif TYPE_CHECKING:\n  import HERE"),
    ],
    "another interpreter's branch": [
        ("a.py", "if sys.version_info < (3, 10):\n  HERE()"),
        ("a.py", "if sys.version_info >= (3, 11):\n  a()\nelse:\n  HERE()"),
        ("a.py", "if platform.python_implementation() == 'PyPy':\n  HERE()"),
    ],
    "another platform's branch": [
        ("a.py", "if sys.platform == 'win32' and a:\n  def f():\n    HERE('é')  # why"),
        ("a.py", "if a:\n  b()\nelif os.name != 'nt':\n  c()\nelse:\n  HERE()"),
        ("a.py", "WIN = sys.platform.startswith(('win', 'cygwin'))\ndef f():\n  if WIN:\n    HERE()"),
        ("a.py", "def f():\n  if platform.system().lower() not in {'darwin'}:\n    return\n  HERE()"),
        ("a.py", "assert sys.platform == 'win32'\nHERE()"),
        ("a.ts", "const isWin = process.platform === 'win32';\nif (!isWin) {\n  a();\n} else {\n  HERE();\n}"),
        ("a.js", "const os = require('os')\nif (['win32', 'darwin'].includes(os.platform()))\n  HERE()"),
        ("a.js", "switch (process.platform) {\ncase 'linux':\n  a();\n  break;\ndefault:\n  HERE();\n}"),
        ("a.go", GO + 'if runtime.GOOS == "windows" {\n HERE()\n}\n}'),
        ("a.go", GO + 'if runtime.GOOS != "windows" {\n return\n}\nHERE()\n}'),
        ("a.go", GO + 'switch runtime.GOOS {\ncase "linux":\n a()\ncase "darwin", "ios":\n HERE()\n}\n}'),
        ("a.rs", 'fn f() {\n if cfg!(any(windows, target_os = "macos")) {\n  HERE();\n }\n}'),
        ("a.rs", "fn f() {\n #[cfg(not(unix))]\n {\n  HERE();\n }\n}"),
        ("A.java", 'class A { void f() {\nif (System.getProperty("os.name").startsWith("Win")) {\n HERE();\n}}}'),
    ],
    "another platform's function": [("a.rs", '#[cfg(all(windows, feature = "a"))]\n#[inline]\nfn f() {\n HERE();\n}')],
    "another platform's file": [
        ("a_windows.go", GO + "HERE()\n}"),
        ("a_linux_arm64.go", GO + "HERE()\n}"),
        ("a.go", "//go:build !unix && cgo\n\n" + GO + "HERE()\n}"),
        ("a.rs", "#![cfg(windows)]\nfn f() {\n HERE();\n}"),
    ],
    None: [
        ("a.py", "def f():\n  HERE()  # pragma: no cover"),
        ("a.py", "class A(Protocol):\n  def f(self):\n    return HERE * 2"),
        ("a.py", "class A:\n  @abstractmethod\n  def f(self):\n    return 'HERE'"),
        ("a.py", "class A:\n  def f(self):\n    pass  # HERE"),
        ("a.py", "class A:\n  def __str__(self):\n    return 'HERE'"),
        ("a.py", "class A:\n  def __repr__(self):\n    self.paid = HERE\n    return ''"),
        ("a.py", "class A:\n  def __repr__(self):\n" + "    a = 1\n" * 30 + "    return HERE"),
        ("a.py", "def __repr__(a):\n  return HERE"),
        ("a.py", MAIN + "  if a:\n    HERE()"),
        ("a.py", MAIN + "  print(HERE * 2)"),
        ("a.py", MAIN + "  for a in b:\n    HERE(a)"),
        ("a.py", MAIN + "  a()\n" * 7 + "  HERE()"),
        ("a.py", MAIN + "  a()\nelse:\n  HERE()"),
        ("a.py", "if __name__ == '__main__' or a:\n  HERE()"),
        ("a.py", "from typing import TYPE_CHECKING\nTYPE_CHECKING = True\nif TYPE_CHECKING:\n  HERE()"),
        ("a.py", "from mine import TYPE_CHECKING\nif TYPE_CHECKING:\n  HERE()"),
        ("a.py", "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n  a()\nelse:\n  HERE()"),
        ("a.py", "if sys.platform != 'win32':\n  HERE()"),
        ("a.py", "if sys.platform == 'win32' or a:\n  HERE()"),
        ("a.py", "if sys.platform == 'win32':\n  a()\nelse:\n  HERE()"),
        ("a.py", "if sys.platform == 'win32':\n  a()\nelif b:\n  HERE()"),
        ("a.py", "if HERE() and sys.platform == 'win32':\n  a()"),
        ("a.py", "if sys.platform == 'nowhere':\n  HERE()"),
        ("a.py", "LATE = []\nif os.name == 'nt' or LATE:\n  HERE()"),
        ("a.py", "if False:\n  HERE()"),
        ("a.py", "if sys.version_info >= (3, 8):\n  HERE()"),
        ("a.py", "if sys.version_info > (3, 11):\n  HERE()"),
        ("a.py", "sys.platform = 'win32'\nif sys.platform == 'win32':\n  HERE()"),
        ("a.py", "WIN = os.name == 'nt'\nWIN = True\nif WIN:\n  HERE()"),
        ("a.py", "def f(win=os.name == 'nt'):\n  if win:\n    HERE()"),
        ("a.py", "def f():\n  if os.name != 'nt':\n    if a:\n      return\n  HERE()"),
        ("a.py", "def f():\n  HERE()\n  if os.name != 'nt':\n    return"),
        ("a.js", "function f(process) {\n if (process.platform === 'win32') {\n  HERE()\n }\n}"),
        ("a.js", "if (!process.platform !== 'win32') {\n  HERE()\n}"),
        ("a.js", "if (process.platform === 'win32') {\n  a() } HERE()"),
        ("a.js", "switch (process.platform) {\ncase 'linux':\ncase 'darwin':\n  HERE();\n}"),
        ("a_linux.go", GO + "HERE()\n}"),
        ("windows.go", GO + "HERE()\n}"),
        ("a.go", "//go:build windows || integration\n\n" + GO + "HERE()\n}"),
        ("a.go", "package a\n//go:build windows\nfunc f() {\nHERE()\n}"),
        ("a.rs", "#[cfg(windows)]\nfn f() {}\nfn g() {\n HERE();\n}"),
        ("a.rs", '#[cfg(feature = "windows")]\nfn f() {\n HERE();\n}'),
        ("a.rs", "fn f(windows: bool) {\n if windows {\n  HERE();\n }\n}"),
        ("a.rs", 'impl Display for A {\n fn fmt(&self, f: &mut F) -> R {\n  write!(f, "HERE")\n }\n}'),
    ],
}


def why(path, text, host=LINUX):
    return why_untestable(parse(path, text).value, text.partition("HERE")[0].count("\n") + 1, host)


@pytest.mark.parametrize(("path", "text", "expected"), [(*case, why) for why in NAMED for case in NAMED[why]])
def test_what_a_line_is(path, text, expected):
    assert why(path, text + "\n") == expected


def test_the_answer_depends_on_the_host():
    assert why("a_darwin.go", GO + "HERE()\n}\n", LINUX._replace(system="darwin")) is None
    assert why("a.py", "if sys.version_info < (3, 10):\n  HERE()", LINUX._replace(version=(3, 9))) is None
