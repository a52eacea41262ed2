"""The embedded stack: Redis, Ray, a warden and a gateway on one machine."""
