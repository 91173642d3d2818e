"""The shape of every reply of the API. Each class becomes a component of the OpenAPI document, without its `Schema`."""
