"""What a robot offers to the study of its dynamics and its descent."""


class Dynamics:
    """Part of `Robot`."""
