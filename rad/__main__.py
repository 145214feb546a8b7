import sys

from rad.cli.main import main

sys.exit(main())
