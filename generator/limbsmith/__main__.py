from limbsmith.cli import main

raise SystemExit(main())
