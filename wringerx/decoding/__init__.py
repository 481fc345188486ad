"""Instructions from bytes, with no knowledge of a chip or an ELF."""
