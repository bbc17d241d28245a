"""Beer's visually guided agent (2003): a disc on a line, with a fan of rays, under a falling object."""
