"""Java and the other languages of its virtual machine."""

from couldfail.runners.families.family import Family

FAMILY = Family(name="java", programs=r"mvnw?|gradlew?", package_is_folder=True)
