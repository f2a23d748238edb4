"""Follows a section of the fleet's guide. Its arguments are a folder and the section's title."""

import os
import sys

from support.guide import Reader, save_files, section
from trundle_host.bridges.vda5050.fleet import local_broker

PAGE = "guide-fleet.md"
folder, title = sys.argv[1:]

os.chdir(folder)
save_files(section(PAGE, "A VDA 5050 fleet"))
# In its namespace this program is root, and there is no other user for Mosquitto to become.
with local_broker(1884, "allow_anonymous true\nuser root"), Reader() as reader:
    reader.follow(section(PAGE, title))
print(reader.output)
