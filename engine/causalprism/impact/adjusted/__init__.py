"""The default estimator: responses, adjusted for the effect's own past and for the calendar.

``docs/responses.md`` gives the method in full. ``estimator.py`` holds its loop.
"""
