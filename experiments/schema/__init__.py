"""What a protocol and a recording may hold. It needs no PsychoPy."""
