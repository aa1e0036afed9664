from trainops._cli.main import run

run()
