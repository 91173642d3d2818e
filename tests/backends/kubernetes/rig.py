def sandboxes(home):
    raise NotImplementedError


def variables(home):
    return {}
