#!/bin/sh
# Answers `git describe` with what the controller got from the source's own repository.
if [ "$1" = describe ]; then echo "$DARKNET_VERSION"; fi
