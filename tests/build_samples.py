"""Small projects for Maven, Gradle, nextest, tox and nox, each with a bug in `add` that no test sees."""

import os
from pathlib import Path
from textwrap import dedent

from outside_tools import TOOLS, missing, require
from repos import BUGGY, UNIT_DOUBLE

DEBIAN_REPOSITORY = Path("/usr/share/maven-repo")
CALC = "core/src/main/java/shop/Calc.java"
CALC_TEST = "core/src/test/java/shop/CalcTest.java"
CART_TEST = "app/src/test/java/shop/app/CartTest.java"
JAVA_ADD = "    @Test void add() {\n        assertEquals(5, Calc.add(2, 3));\n    }\n"
_IMPORTS = "import static org.junit.jupiter.api.Assertions.*;\nimport org.junit.jupiter.api.*;\n"
_JAVA = {
    ".gitignore": "target/\nbuild/\n.gradle/\n",
    CALC: """
        package shop;

        public class Calc {
            public static int add(int a, int b) {
                return a - b;
            }

            public static int twice(int n) {
                return n * 2;
            }
        }
    """,
    CALC_TEST: f"package shop;\n{_IMPORTS}class CalcTest {{\n    @Test void twice() {{\n"
    "        assertEquals(0, Calc.twice(0));\n    }\n}\n",
    CART_TEST: f"package shop.app;\n{_IMPORTS}class CartTest {{\n    @Nested class Pairs {{\n"
    "        @Test void total() {\n            assertEquals(8, shop.Calc.twice(4));\n        }\n    }\n}\n",
}


def with_java_test(files, test=JAVA_ADD):
    return files[CALC_TEST].removesuffix("}\n") + test + "}\n"


def _artifact(tag, group, name, version, more=""):
    return f"<{tag}><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>{more}</{tag}>"


def maven_project():
    """It builds offline, from Debian's plug-ins, whichever versions the machine has."""
    require("mvn")
    plugins = ""
    for name in ("maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin"):
        versions = [path.name for path in DEBIAN_REPOSITORY.glob(f"org/apache/maven/plugins/{name}/[0-9]*")]
        newest = max(versions or missing(f"Debian's {name}"), key=lambda text: [*map(int, text.split("."))])
        plugins += _artifact("plugin", "org.apache.maven.plugins", name, newest)
    junit = _artifact("dependency", "org.junit.jupiter", "junit-jupiter-engine", "debian", "<scope>test</scope>")
    level = "".join(f"<maven.compiler.{key}>11</maven.compiler.{key}>" for key in ("source", "target"))
    parent = _artifact("parent", "shop", "all", "1")
    model = "<modelVersion>4.0.0</modelVersion>"
    rest = (
        f"{model}<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"
        f"<properties>{level}</properties><dependencies>{junit}</dependencies><build><plugins>{plugins}</plugins></build>"
    )
    core = _artifact("dependency", "shop", "core", "1")
    return _JAVA | {
        ".mvn/maven.config": f"-o\n-Dmaven.repo.local={DEBIAN_REPOSITORY}\n",
        "pom.xml": _artifact("project", "shop", "all", "1", rest),
        "core/pom.xml": _artifact("project", "shop", "core", "1", model + parent),
        "app/pom.xml": _artifact("project", "shop", "app", "1", f"{model}{parent}<dependencies>{core}</dependencies>"),
    }


def gradle_project():
    require("gradle")
    build = """
        subprojects {
            apply plugin: 'java'
            dependencies {
                testImplementation fileTree('/usr/share/java') {
                    include 'junit-jupiter-api.jar', 'junit-jupiter-engine.jar', 'opentest4j.jar', 'apiguardian-api.jar'
                    include 'junit-platform-commons.jar', 'junit-platform-engine.jar', 'junit-platform-launcher.jar'
                }
            }
            test { useJUnitPlatform() }
        }
        project(':app') { dependencies { implementation project(':core') } }
    """
    return _JAVA | {"settings.gradle": "rootProject.name = 'shop'\ninclude 'core', 'app'\n", "build.gradle": build}


_BACKEND = """
    import os, zipfile

    def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
        with zipfile.ZipFile(os.path.join(wheel_directory, "calc-1-py3-none-any.whl"), "w") as wheel:
            wheel.write("src/calc.py", "calc.py")
            wheel.writestr("calc-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: calc\\nVersion: 1\\n")
            wheel.writestr("calc-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
            wheel.writestr("calc-1.dist-info/RECORD", "")
        return "calc-1-py3-none-any.whl"
"""
PACKAGE = {
    "src/calc.py": BUGGY,
    "tests/test_calc.py": UNIT_DOUBLE,
    "backend.py": _BACKEND,
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "tox.ini": "[testenv]\npackage = wheel\nchangedir = tests\ncommands = python -m unittest\n",
    "noxfile.py": dedent("""
        import nox

        @nox.session
        def tests(session):
            session.install(".")
            session.run("python", "-m", "unittest", "discover", "-s", "tests", env={"PYTHONPATH": ""})
    """),
}
"""It installs with no download."""


def put_on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def tool_folder(name, program):
    folder = TOOLS / name / "bin"
    return folder if (folder / program).exists() else missing(program)
