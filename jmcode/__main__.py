from jmcode.cli import main

main()
