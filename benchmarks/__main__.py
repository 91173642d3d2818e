import importlib
import os
import pkgutil
import platform
import sys

import benchmarks

modules = [importlib.import_module(f"benchmarks.{name}") for name in sys.argv[1:]] or [
    importlib.import_module(f"benchmarks.{module.name}")
    for module in pkgutil.iter_modules(benchmarks.__path__)
    if module.name != "__main__"
]
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for module in modules:
    if hasattr(module, "run") and (sys.argv[1:] or not hasattr(module, "ONLY_WHEN_NAMED")):
        print(f"\n{module.__name__.removeprefix('benchmarks.')}: {module.__doc__}", flush=True)
        module.run()
