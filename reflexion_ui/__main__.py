from reflexion_ui.cli import main

raise SystemExit(main())
