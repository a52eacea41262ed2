"""Load tests with locust.

Locust patches the standard library as it is imported. So `locustfile`, and the modules that import locust or gevent,
run only in locust's own process; the command uses `plan`, `preflight`, `launch` and `summary`.
"""
