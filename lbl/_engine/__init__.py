"""Training itself: settings, recipes, parameters and the compiled loops."""
