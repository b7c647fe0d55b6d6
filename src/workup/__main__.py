from workup.cli.main import main

main()
