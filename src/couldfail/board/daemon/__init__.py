"""Starting the board, keeping it running and ending it."""
