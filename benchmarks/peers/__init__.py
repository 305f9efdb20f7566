"""Other engines, each installed outside the tree and run in a process of its own."""
