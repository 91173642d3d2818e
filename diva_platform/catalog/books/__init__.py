"""Books on the server. A page is awaited, then staged with its files, and then ordered as an ordinary call."""
