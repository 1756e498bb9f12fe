"""The exported rules in a checkout."""
