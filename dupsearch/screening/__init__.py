"""Flags questions that may be provocations. It is advice for a moderator, and hides nothing."""
