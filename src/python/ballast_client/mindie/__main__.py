import sys

from ballast_client.mindie import main

sys.exit(main())
