"""Scenario files, and the runs and studies that they describe."""

import lazy_loader

# The names are in __init__.pyi. Each is imported when it is first used, so that a command waits
# only for the modules that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
