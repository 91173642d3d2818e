"""What runs on a compute node, with the Python of the base image.

cluster/toolkit.py copies this folder there, with the few other modules that it may import. It has no library.
"""
