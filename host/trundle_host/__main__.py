"""`python -m trundle_host` is the `trundle` command."""

import sys

from trundle_host.cli import main

sys.exit(main())
