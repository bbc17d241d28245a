"""What a study offers of its runs' populations."""


class Populations:
    """Part of `Study`."""
