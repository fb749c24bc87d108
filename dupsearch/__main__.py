from dupsearch.cli.main import main

main(prog_name="dupsearch")
