"""`python -m kbrisk`."""

import sys

from kbrisk.cli import main

sys.exit(main())
