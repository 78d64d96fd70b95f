"""Tests as their source text tells them: where they are, what they assert, and how an edit changed that."""
