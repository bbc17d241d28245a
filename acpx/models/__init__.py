"""What is particular to a paper or a library: a folder for each. The registry names them."""
