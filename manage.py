#!/usr/bin/env python
"""Django's commands, with the database running."""

import sys

from django.core.management import execute_from_command_line

from memgate.runtime.database import running_database
from memgate.runtime.startup import setup_django

if __name__ == "__main__":
    with running_database():
        setup_django()
        execute_from_command_line(sys.argv)
