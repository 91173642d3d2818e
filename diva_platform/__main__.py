from diva_platform.cli import main

main()
