"""A halted device, for the REPL and GDB: its steps, its past, and Scheme evaluated against it."""
