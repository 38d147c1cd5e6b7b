import sys

from soundloc_ros.cli.main import main

sys.exit(main())
