"""The worker, and all scheduling. DBOS carries the jobs; each module that does more than DBOS says why."""
