"""Client and adapters for Ballast. Each feature has a module of its own, and all call the server through `Client`."""

from ballast_client.client import BallastError, Client, Refused, Unreachable

__all__ = ["BallastError", "Client", "Refused", "Unreachable"]
