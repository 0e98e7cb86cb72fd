# Links a cuDNN or a CUDA into the tree, and puts it first in the search paths.
use_folder() {
    linked="$PWD/darknet/edgebench/$1"
    given=$(realpath -e -- "$2") || return
    [ -d "$given/include" ] || { echo "$given has no include folder." >&2; return 1; }
    mkdir -p "$linked"
    for part in "$given"/*; do ln -sfn "$part" "$linked/${part##*/}"; done
    [ -d "$given/lib64" ] || ln -sfn "$given/lib" "$linked/lib64"
    export PATH="$linked/bin:$PATH" CPATH="$linked/include${CPATH:+:$CPATH}"
    export LIBRARY_PATH="$linked/lib64:$linked/lib64/stubs${LIBRARY_PATH:+:$LIBRARY_PATH}"
    export LD_LIBRARY_PATH="$linked/compat:$linked/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}
