"""Each command's work, which the command line and the Python API both call.

A job takes a `Caller`, the files that were named, and the flags that were given, as text. It takes
its own flags out, and the rest are settings. It gives an `Answer`, and prints nothing.
"""
