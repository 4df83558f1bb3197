"""From a user's own data to an assistant that answers: a first config, and the host's entry for it."""
