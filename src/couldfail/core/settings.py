"""Names of the variables that several layers read."""

DATABASE_VARIABLE = "COULDFAIL_DATABASE_URL"
SANDBOX_VARIABLE = "COULDFAIL_SANDBOX"
