"""What a viewer is shown of each thing, as JSON. The API, the pages and the exports all show these.

A schema copies the plain attributes. A serializer adds what is computed, and what depends on the policy.
"""
