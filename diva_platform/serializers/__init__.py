"""What a viewer is shown of each thing, as JSON. The API, the pages and the exports all show these."""
