"""JavaScript and TypeScript: imports are followed here, and the project's own compiler adds what it can."""
