"""What only training and measuring the shipped weights need. It is not installed with the library."""
