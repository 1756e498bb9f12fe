"""The Agents page: tokens, and the approval that `memgate connect` asks for."""
