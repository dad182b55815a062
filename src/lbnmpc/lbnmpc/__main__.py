import sys

from lbnmpc.cli.main import main

sys.exit(main())
