"""Java and the other languages of its virtual machine."""

from couldfail.runners.families.family import Family

FAMILY = Family(
    name="java",
    manifests=("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
    programs=r"mvnw?|gradlew?",
    compiled=True,
    package_is_folder=True,
)
