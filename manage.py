#!/usr/bin/env python
"""The same as the `nursedesk` command."""

from helpdesk.config.cli import main

if __name__ == "__main__":
    main()
