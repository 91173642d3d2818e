"""The REST API. A route parses, asks the policy, calls one function and renders a view.

Every module here that has a blueprint `routes` is served.
"""
