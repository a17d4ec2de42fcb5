"""Reading and writing networks, tables and saved problems."""
