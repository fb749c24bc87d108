from dupsearch.cli.main import run

run()
