"""The T-Truth measures of table structure."""
