"""Which changed files need no test, and which need a person whatever the tests say."""
