from couldfail.cli.main import main

raise SystemExit(main())
