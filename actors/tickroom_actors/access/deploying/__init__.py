"""Deploys, rollbacks, and the collection of what they leave behind. Nothing here runs a game's rules."""
