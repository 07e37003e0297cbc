from spark_hashtags.cli.main import main

main()
