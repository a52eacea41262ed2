"""A whole deployment in virtual time: the real hosts, access layer and Lua scripts, on a real Redis.

Only time, the network and processes are simulated, all from one seed, so a run repeats exactly.
"""
