"""The REST API. A route parses, asks the policy, calls one function and renders by a schema.

Every module here that has a blueprint `routes` is served. An operation's id is the name of its function, or the
`endpoint` of its rule. Generated clients name their functions after it, so it is public.
"""
