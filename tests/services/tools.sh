#!/bin/sh
# Fetches Debian's Prometheus and Alertmanager if they are not installed, and names the other
# programs that the tests lack. The packages are only unpacked, under .cache: that needs no root,
# and leaves no service running on the machine.
set -eu
cache=$PWD/.cache

have() { command -v "$1" >/dev/null; }

unpack_monitoring() {
    root=$cache/debian
    mkdir -p "$root/lists/partial" "$cache/bin"
    cd "$root"
    set -- -qq -o "Dir::State::Lists=$root/lists" -o "Dir::Cache=$root"
    apt-get "$@" update
    apt-get "$@" download prometheus prometheus-alertmanager
    # From Debian 13 on, promtool is a package of its own.
    apt-get "$@" download promtool 2>/dev/null || true
    for package in ./*.deb; do dpkg-deb --extract "$package" .; done
    ln -sf "$root/usr/bin/prometheus" "$root/usr/bin/promtool" "$cache/bin"
    # Debian's Alertmanager reads its templates from /usr/share. It runs in a mount namespace of its
    # own, which any user may make, with the unpacked folder in that place.
    for program in prometheus-alertmanager amtool; do
        cat >"$cache/bin/$program" <<WRAPPER
#!/bin/sh
exec unshare --map-root-user --mount sh -c 'mount --bind "\$0" /usr/share && exec "\$@"' \\
    "$root/usr/share" "$root/usr/bin/$program" "\$@"
WRAPPER
        chmod +x "$cache/bin/$program"
    done
}

monitoring() { have prometheus && have promtool && have amtool; }
if ! monitoring && have apt-get; then
    echo "Fetching Prometheus and Alertmanager into .cache"
    (unpack_monitoring)
fi

status=0
for tool in java:default-jre-headless mvn:maven openssl:openssl prometheus:prometheus \
    amtool:prometheus-alertmanager; do
    have "${tool%:*}" && continue
    echo "The tests need ${tool%:*} (Debian's package: ${tool#*:})." >&2
    status=1
done
if have prometheus-alertmanager && ! prometheus-alertmanager --version >/dev/null; then
    echo "Alertmanager cannot run from .cache here. Install prometheus-alertmanager." >&2
    status=1
fi
for tool in chromium helm docker-compose systemd-analyze; do
    have "$tool" || echo "There is no $tool: the tests that use it are skipped." >&2
done
exit $status
