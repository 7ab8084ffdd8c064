#!/usr/bin/env python
from rollover_site.cli import manage

if __name__ == "__main__":
    manage()
