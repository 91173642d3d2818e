"""Methods, evaluators and tasks: registering, finding and calling them."""
