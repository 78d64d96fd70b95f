"""Model-labelled changes, false and honest, and how couldfail judges them."""
