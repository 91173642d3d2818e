"""The bundled methods. Each top-level module is a program: `python3 -m diva_methods.NAME --help`."""
