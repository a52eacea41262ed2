from tickroom_cli.main import main

main(prog_name="tickroom")
