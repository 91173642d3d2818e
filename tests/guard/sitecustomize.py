"""Python runs this at start-up in the processes of a test's server, whose PYTHONPATH names this folder."""

import reply_guard
import transaction_guard

_for_good = transaction_guard.watching()
_for_good.__enter__()
reply_guard.install()
