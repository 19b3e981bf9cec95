from helpdesk.config.cli import main

main()
