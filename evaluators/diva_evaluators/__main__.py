import sys

from diva_evaluators.cli import main

sys.exit(main(sys.argv[1:]))
