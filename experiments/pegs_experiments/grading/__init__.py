"""Grade written answers. No agent is played here."""
