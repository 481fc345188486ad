"""Tells from a log of I/O calls whether a failure is the software's or the hardware's."""
