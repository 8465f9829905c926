"""The command line, and the wiring of a session and a rig check."""
