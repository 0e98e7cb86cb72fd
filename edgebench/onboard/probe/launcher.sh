#!/bin/sh
# Stands before each compiler: notes the command as the compiler gets it, and runs it.
printf '%s\0' "$@" > "$EDGEBENCH_NOTES/$$"
case "$1" in
*ccache | *nvcc) exec "$@" ;;
esac
exec ${EDGEBENCH_CCACHE:+"$EDGEBENCH_CCACHE"} "$@"
