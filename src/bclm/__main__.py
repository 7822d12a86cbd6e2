from bclm.cli.main import main

main()
