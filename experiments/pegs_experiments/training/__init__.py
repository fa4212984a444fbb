"""Fill a run folder, from our training loop or from anybody else's."""
