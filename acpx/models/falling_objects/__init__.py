"""The falling objects of van Dartel, Postma and van den Herik."""
