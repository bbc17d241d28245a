"""Controllers, which work in any task."""
