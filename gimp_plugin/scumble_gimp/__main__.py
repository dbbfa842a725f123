#!/usr/bin/env python3
"""The program that GIMP starts. It is installed as scumble/scumble.py, beside the packages that it needs."""

from scumble_gimp.procedures import main

main()
