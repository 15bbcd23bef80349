"""Approximate inference, and draws from a posterior."""
