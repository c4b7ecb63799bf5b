from unionjax.cli import main

raise SystemExit(main())
