"""What the commands and edits in a transcript amount to."""
