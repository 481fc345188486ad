"""`wringerx explain`: what firmware takes in, what it puts out, and how one leads to the other."""
