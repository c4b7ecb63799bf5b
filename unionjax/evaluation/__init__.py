"""Agents side by side on the same episodes."""
