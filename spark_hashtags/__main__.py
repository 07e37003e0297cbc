from spark_hashtags.commands.cli import main

main()
