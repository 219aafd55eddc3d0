"""`ballast-mindie`: stands in for MindIE-SD's expert scheduler, and relays between its workers and Ballast."""

from ballast_client.mindie.command import main

__all__ = ["main"]
