from ballast_client.run import main

main()
