from regweave.cli.main import main

main()
