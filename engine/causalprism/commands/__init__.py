"""The subcommands of ``causalprism``.

Each module has ``add_parser(subparsers)``, which sets ``run`` as a default. The engine is imported
inside ``run``, so that ``--help`` answers at once.
"""
