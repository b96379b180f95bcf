# Sourced by the scripts beside it, with $script as their real path: runs the console script of that name in .venv.
root=${script%/*/*}
program=$root/.venv/bin/${script##*/}
if [ ! -x "$program" ]; then
    echo "army is not set up in $root: run bin/dev setup there." >&2
    exit 2
fi
exec "$program" "$@"
