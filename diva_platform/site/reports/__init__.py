"""Arranges a score report for a page, by the shape of its JSON alone. templates/report_parts.html writes the HTML."""
